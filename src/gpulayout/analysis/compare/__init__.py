"""Compares two layouts by their bytes, and says how to mend the one that differs."""
