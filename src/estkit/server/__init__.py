"""The HTTP service of `est serve`."""
