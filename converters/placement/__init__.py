"""From the integer graph to a chip's cores."""
