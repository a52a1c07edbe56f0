"""Layouts and findings as text, data and pictures."""
