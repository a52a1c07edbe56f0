"""Judges layouts: validation, portability and member order."""
