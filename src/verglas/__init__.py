"""Road surface state, icing forecasts and similar past accidents for winter road operators."""

from verglas.caches import provide_for_caches

provide_for_caches()
