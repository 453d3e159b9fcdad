"""Fusion metrics. `scorer` checks the input; the other modules hold the mathematics."""
