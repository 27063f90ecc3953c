"""Starts the app in a subprocess."""

import os
import re
import subprocess
from contextlib import contextmanager


@contextmanager
def run_app(command, cwd=None, **environment):
    """Start the app, and yield the address that it prints."""
    environment = os.environ | {"PYTHONUNBUFFERED": "1"} | environment
    with subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(match[0] for line in server.stdout if (match := re.search(r"http://127\.0\.0\.1:\d+", line)))
        finally:
            server.terminate()
