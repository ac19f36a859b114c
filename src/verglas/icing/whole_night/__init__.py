"""The forecast to 48 hours: the heat balance, fitted to each station and joined to the nowcast."""
