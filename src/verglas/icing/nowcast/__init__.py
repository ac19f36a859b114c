"""The surface temperature over the next six hours, learnt from station logs."""
