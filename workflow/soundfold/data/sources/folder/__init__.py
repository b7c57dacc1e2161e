"""A user's folder of recordings, tables and annotation files."""
