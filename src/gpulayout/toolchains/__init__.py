"""What runs a compiler that the user has installed."""
