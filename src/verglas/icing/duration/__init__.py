"""How long a water film takes to freeze."""
