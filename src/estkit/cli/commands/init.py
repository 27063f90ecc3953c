"""`est init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

DESCRIPTION = 'Write est/ and est_metric/, so that load_dataset("est") and evaluate.load("est_metric") work there.'


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "output_directory",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="the directory to write into (default: the working directory)",
    )


def run_command(arguments: Namespace) -> None:
    from estkit.hub.loading import write_local_copies

    for directory in write_local_copies(arguments.output_directory):
        print(f"ready: {directory}")
