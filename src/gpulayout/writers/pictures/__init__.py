"""Byte maps for terminals, SVG and HTML. `geometry` decides what goes where in all three."""
