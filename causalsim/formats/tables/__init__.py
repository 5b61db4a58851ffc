"""Tables of data."""
