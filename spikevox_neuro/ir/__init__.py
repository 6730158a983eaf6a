"""The integer graph: its signals and ops, its tiles, and its file format."""

# Defining an op registers it, and files and profiles may name any of them.
from spikevox_neuro.ir import linear, nonlinear, recurrent, windows

__all__ = ["linear", "nonlinear", "recurrent", "windows"]
