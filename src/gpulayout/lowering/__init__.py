"""Structured accesses as raw loads and stores."""
