"""One module per command. Each imports the library only in `run_command`, so that `est --help` starts quickly."""
