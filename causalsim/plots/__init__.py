"""Graph layout, styling and rendering, and Plotly charts."""
