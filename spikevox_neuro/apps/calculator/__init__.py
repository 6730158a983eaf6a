"""A calculator that is spoken to, and learns the voice of its user."""
