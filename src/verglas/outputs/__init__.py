"""One module for each outside consumer of alerts."""
