"""Binary formats, as words in and out."""
