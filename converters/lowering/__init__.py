"""From floats to the integer graph."""
