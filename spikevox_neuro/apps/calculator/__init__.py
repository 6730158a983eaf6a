"""A spoken calculator that adapts to its user's voice."""
