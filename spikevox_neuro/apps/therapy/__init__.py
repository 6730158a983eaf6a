"""Exercises, feedback and progress (the paper's sections III-C and III-D)."""
