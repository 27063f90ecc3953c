"""`est demo`."""

from argparse import ArgumentParser, Namespace

from estkit.cli.arguments import MODEL_HELP, parse_positive_int
from estkit.utils.optional_dependencies import require_extra

DESCRIPTION = "Start the web app."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="default", help=MODEL_HELP)
    parser.add_argument("--host", default="127.0.0.1", help="the address to bind (default: %(default)s, loopback only)")
    parser.add_argument("--port", type=parse_positive_int, help="the port (default: the first free one from 7860)")


def run_command(arguments: Namespace) -> None:
    require_extra("demo")
    from estkit.app.main import launch_app

    launch_app(arguments.model, arguments.host, arguments.port)
