"""Structs from raw accesses. A collector finds regions in its input, and `infer` shapes them."""
