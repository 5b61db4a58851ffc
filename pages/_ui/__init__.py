"""Widgets, state and the graph component that the pages share."""
