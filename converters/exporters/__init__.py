"""Integer graphs in other tools' formats."""
