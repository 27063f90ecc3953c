"""`est train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from estkit.cli.arguments import (
    MODEL_HELP,
    SOURCE_HELP,
    add_read_arguments,
    create_source_loader,
    parse_non_negative_int,
    parse_positive_int,
)
from estkit.utils.formatting import format_score_with_interval, list_scored_tasks

DESCRIPTION = "Train an adapter from a recipe or on your labels. The same command resumes an interrupted run."
_RECIPE_OVERRIDES = ("validation", "test", "base", "epochs", "seed")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--recipe", type=Path, metavar="FILE", help="a JSON recipe, such as models/default/recipe.json")
    parser.add_argument("--data", nargs="+", default=[], metavar="SOURCE", help=f"the training data: {SOURCE_HELP}")
    parser.add_argument(
        "--unlabeled",
        nargs="+",
        default=[],
        metavar="SOURCE",
        help="transcripts on which the encoder teaches the student",
    )
    parser.add_argument("--init", metavar="ADAPTER", help=f"the adapter to continue from: {MODEL_HELP}")
    parser.add_argument("--validation", nargs="+", metavar="SOURCE", help="the data that selects the best epoch")
    parser.add_argument("--test", nargs="+", metavar="SOURCE", help="the data to score the trained adapter on")
    parser.add_argument("--base", help="another base model, as a Hub id or a directory (not with --init)")
    parser.add_argument("--epochs", type=parse_positive_int, help="override the recipe's number of epochs")
    parser.add_argument("--seed", type=parse_non_negative_int, help="override the recipe's random seed")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the adapter directory")
    add_read_arguments(parser)


def run_command(arguments: Namespace) -> None:
    from estkit.reporting.score_tables import format_adaptation
    from estkit.training.recipes import resolve_recipe
    from estkit.training.run import train_adapter

    overrides = {name: getattr(arguments, name) for name in _RECIPE_OVERRIDES}
    recipe = resolve_recipe(arguments.recipe, arguments.init, arguments.data, arguments.unlabeled, **overrides)
    record = train_adapter(recipe, arguments.output, create_source_loader(arguments))
    for source, scores in record["tests"].items():
        for task in list_scored_tasks(scores):
            print(f"{source} {task} macro-F1 {format_score_with_interval(scores, f'{task}_macro_f1')}")
    if recipe.init:
        print(format_adaptation(record.get("adaptation")))
    print(f"saved the adapter in {arguments.output}")
