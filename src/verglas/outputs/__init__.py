"""Where alerts go: one module for each outside consumer."""
