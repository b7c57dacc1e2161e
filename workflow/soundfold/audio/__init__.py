"""Reading and identifying audio."""
