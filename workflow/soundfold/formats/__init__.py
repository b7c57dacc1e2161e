"""Tables and annotation files, as people save them."""
