"""Bounds on input, each well above real use. Past one, work stops with a LimitError."""

# The largest shader modules in shipped engines are a few megabytes.
MAX_FILE_BYTES = 64 * 2**20

# Structs and arrays inside one another. Real shaders stay under ten; Python's stack sets the top.
MAX_NESTING = 100

# SPIR-V's own limit on the members of one struct.
MAX_MEMBERS = 16_383

# An offset must fit a 64-bit address.
MAX_TYPE_BYTES = 2**64

# Types and members written out for one file. Shared structs are written at each use.
MAX_OUTPUT_NODES = 500_000
