"""The `est` command. It parses arguments, calls the library and renders the result."""
