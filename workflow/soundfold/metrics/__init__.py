"""Arrays and event lists in, numbers out. Count first, divide last."""
