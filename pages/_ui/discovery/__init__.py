"""Parts of the Discovery page."""
