"""Rebuilding the phone heads and both scorers from the corpora."""
