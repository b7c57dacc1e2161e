"""A model at work on new recordings."""
