"""What every layer speaks of: kinds, recordings, time, errors and files."""
