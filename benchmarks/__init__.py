"""Every speed and accuracy figure, beside its peer. Run ``python -m benchmarks``."""
