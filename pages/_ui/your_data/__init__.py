"""Parts of the Your data page."""
