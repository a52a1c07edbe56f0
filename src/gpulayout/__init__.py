"""GPU buffer layout: read shaders, check every offset, pack the right bytes."""

__version__ = "0.1.0"
