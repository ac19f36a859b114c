"""The physics of a road: heat conduction, the surface's energy balance, and its water, snow, ice and salt."""
