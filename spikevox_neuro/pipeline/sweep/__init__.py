"""Sweeps over a grid of models, weight bits, placements and hardware."""
