"""Running a model bundle over new recordings."""
