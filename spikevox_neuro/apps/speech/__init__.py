"""From a recording to scored phones and categories of error."""
