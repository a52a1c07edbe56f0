"""The public face. Each feature is imported on first use, so that start-up stays quick."""
