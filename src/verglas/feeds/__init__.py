"""Outside sources, one module each."""
