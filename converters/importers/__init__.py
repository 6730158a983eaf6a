"""Other tools' formats, read into plain data."""
