"""Road surface state, icing forecasts and similar past accidents for winter road operators."""
