"""Source code that matches a layout, in host and shader languages."""
