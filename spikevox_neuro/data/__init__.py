"""Text, ids, tables, arrays and their labels as sequences."""
