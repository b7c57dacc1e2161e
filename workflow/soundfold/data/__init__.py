"""From any source of labelled audio to one catalogue."""
