"""The entry point of the Hub Space. To serve the app locally, run `est demo`."""

import os

from estkit.app.main import launch_app

if __name__ == "__main__":
    launch_app(host=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1"))
