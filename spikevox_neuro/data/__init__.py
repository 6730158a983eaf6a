"""Text, ids and tables of numbers as sequences."""
