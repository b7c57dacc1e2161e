"""The soundfold command. Each subcommand imports what it needs late, so that --help is quick."""
