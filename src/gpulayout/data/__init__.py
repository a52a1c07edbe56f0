"""Values to buffer bytes and back."""
