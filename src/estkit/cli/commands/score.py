"""`est score`."""

import json
from argparse import ArgumentParser, Namespace

from estkit.cli.arguments import (
    MODEL_HELP,
    add_read_arguments,
    add_score_arguments,
    create_source_loader,
    get_score_options,
)
from estkit.errors import InputError

DESCRIPTION = "Score predictions against references, joined on dialogue_id and turn."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", nargs="?", help="a file from `est predict`, or any table with the same keys")
    parser.add_argument("--model", help=f"instead of predictions, score every head of this model: {MODEL_HELP}")
    parser.add_argument(
        "--plausible", metavar="FILE", help="a file from `est predict --judge`, whose labels the lenient scores accept"
    )
    add_score_arguments(parser)
    add_read_arguments(parser)


def run_command(arguments: Namespace) -> None:
    from estkit.reporting.score_tables import format_scores

    loader, options = create_source_loader(arguments), get_score_options(arguments)
    if bool(arguments.predictions) == bool(arguments.model):
        raise InputError("pass either a prediction file or --model, followed by the references")
    if arguments.model:
        from estkit.evaluation.model import evaluate_model
        from estkit.inference.tracker import Tracker

        if arguments.task or arguments.plausible:
            raise InputError("--task and --plausible apply to a prediction file, not to --model")
        dialogues = loader.load(arguments.references)
        scores = evaluate_model(Tracker.from_pretrained(arguments.model), dialogues, **options)
    else:
        from estkit.evaluation.files import score_file

        scores = score_file(
            arguments.predictions, arguments.references, loader, arguments.task, arguments.plausible, **options
        )
    print(json.dumps(scores, indent=1) if arguments.json else format_scores(scores))
