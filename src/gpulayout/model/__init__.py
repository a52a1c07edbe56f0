"""Types, layouts and blocks: what every reader produces and every feature consumes."""
