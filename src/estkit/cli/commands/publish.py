"""`est publish`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

DESCRIPTION = "Upload the dataset, the metric, the adapters and the Space to the Hub."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("namespace", help="your user or organization on the Hub")
    parser.add_argument("--dry-run", type=Path, metavar="DIR", help="write the files to this directory instead")
    parser.add_argument(
        "--public", action="store_true", help="create public repositories; existing ones keep their visibility"
    )
    parser.add_argument("--dataset", type=Path, metavar="DIR", help="publish only this dataset from `est build`")


def run_command(arguments: Namespace) -> None:
    from estkit.hub.publishing import publish_repos

    for line in publish_repos(arguments.namespace, arguments.dry_run, not arguments.public, arguments.dataset):
        print(line, flush=True)
