"""Audio, tables and annotation files, as people save them."""
