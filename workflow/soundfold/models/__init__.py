"""From frames of values to frames of scores."""
