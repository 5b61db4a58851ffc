"""Graphs with endpoint marks, and the graphical algorithms that need no data."""
