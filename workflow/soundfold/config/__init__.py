"""Settings: their types, presets and files."""
