"""Where labelled recordings come from."""
