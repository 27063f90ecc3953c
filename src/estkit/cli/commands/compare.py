"""`est compare`."""

import json
from argparse import ArgumentParser, Namespace

from estkit.cli.arguments import add_read_arguments, add_score_arguments, create_source_loader, get_score_options

DESCRIPTION = "Test whether two systems differ, with a paired bootstrap over dialogues."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("first", help="the predictions of the first system")
    parser.add_argument("second", help="the predictions of the second system")
    add_score_arguments(parser)
    add_read_arguments(parser)


def run_command(arguments: Namespace) -> None:
    from estkit.evaluation.files import compare_files
    from estkit.reporting.score_tables import format_comparison

    paths, loader = [arguments.first, arguments.second], create_source_loader(arguments)
    scores = compare_files(paths, arguments.references, loader, arguments.task, **get_score_options(arguments))
    print(json.dumps(scores, indent=1) if arguments.json else format_comparison(scores))
