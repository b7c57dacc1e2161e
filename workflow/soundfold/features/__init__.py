"""From audio to frames of values."""
