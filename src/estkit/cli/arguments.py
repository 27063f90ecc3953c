"""The arguments that several commands share, and their conversion to library objects."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from estkit.inference.alerts import AlertRules
from estkit.io.options import ReadOptions

if TYPE_CHECKING:
    from estkit.data.sources import SourceLoader
    from estkit.inference.tracker import Tracker
    from estkit.models.heads.base import ScoreOptions

SOURCE_HELP = "a file, a directory, a .gz, - for standard input, or a corpus split such as est:test"
MODEL_HELP = "default, commercial, fast, an adapter directory or a Hub id"


def parse_positive_int(text: str) -> int:
    """Convert `text` to an integer >= 1."""
    return _parse_int(text, minimum=1)


def parse_non_negative_int(text: str) -> int:
    """Convert `text` to an integer >= 0."""
    return _parse_int(text, minimum=0)


def _parse_int(text: str, minimum: int) -> int:
    if not text.isdecimal() or int(text) < minimum:
        raise ArgumentTypeError(f"must be an integer >= {minimum}, got {text!r}")
    return int(text)


def add_read_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `create_source_loader`."""
    group = parser.add_argument_group("reading")
    for column, description in (("id", "dialogue id"), ("role", "speaker"), ("text", "message text")):
        group.add_argument(f"--{column}-column", metavar="NAME", help=f"the column of the {description}")
    for role, description in (("customer", "of the customer"), ("agent", "of an agent"), ("skip", "to drop")):
        group.add_argument(
            f"--{role}-role",
            dest=f"{role}_roles",
            action="append",
            default=[],
            metavar="NAME",
            help=f"a speaker name {description} (repeatable)",
        )
    group.add_argument(
        "--drop-column",
        dest="drop_columns",
        action="append",
        default=[],
        metavar="NAME",
        help="a metadata column to remove (repeatable)",
    )
    group.add_argument("--encoding", help="the text encoding (default: detected)")
    group.add_argument(
        "--from",
        dest="local_directory",
        type=Path,
        metavar="DIR",
        help="read public corpora from this directory instead of downloading them",
    )


def create_source_loader(arguments: Namespace) -> SourceLoader:
    """Return a loader with the read options in `arguments`."""
    from estkit.data.sources import SourceLoader

    options = ReadOptions(**{field.name: getattr(arguments, field.name) for field in fields(ReadOptions)})
    return SourceLoader(arguments.local_directory, options)


def add_inference_arguments(parser: ArgumentParser) -> None:
    """Add the inputs, and the arguments of `create_tracker_factory` and `create_alert_rules`."""
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=SOURCE_HELP)
    parser.add_argument("--model", default="default", help=MODEL_HELP)
    parser.add_argument("--device", default="auto", help="auto, cpu, or a torch device such as cuda (default: auto)")
    parser.add_argument(
        "--backend",
        choices=("auto", "onnx", "torch"),
        default="auto",
        help="the runtime of an encoder adapter (default: onnx on a CPU, and otherwise torch)",
    )
    group = parser.add_argument_group("alerts")
    for flag, default, metavar, description in (
        (
            "--alert-negative",
            AlertRules.negative_messages,
            "N",
            "negative messages in the window that trigger an alert",
        ),
        ("--alert-window", AlertRules.window, "N", "the window size, in customer messages"),
        ("--alert-risk", AlertRules.risk, "P", "a forecast above this probability triggers an alert"),
    ):
        group.add_argument(
            flag, type=type(default), default=default, metavar=metavar, help=f"{description} (default: {default})"
        )


def create_alert_rules(arguments: Namespace) -> AlertRules:
    """Return the alert thresholds in `arguments`."""
    return AlertRules(
        negative_messages=arguments.alert_negative, window=arguments.alert_window, risk=arguments.alert_risk
    )


def create_tracker_factory(arguments: Namespace, generate: bool = False) -> partial[Tracker]:
    """Return a picklable function that loads the adapter in `arguments`."""
    from estkit.inference.tracker import Tracker

    return partial(
        Tracker.from_pretrained,
        arguments.model,
        device=arguments.device,
        backend=arguments.backend,
        generate=generate,
        rules=create_alert_rules(arguments),
    )


def add_score_arguments(parser: ArgumentParser) -> None:
    """Add the references, the task, the output format, and the arguments of `get_score_options`."""
    parser.add_argument(
        "references", help="labeled transcripts, a table with dialogue_id and turn, or a corpus split such as est:test"
    )
    parser.add_argument("--task", help="score only this label column")
    parser.add_argument(
        "--min-support",
        type=parse_positive_int,
        default=1,
        metavar="N",
        help="exclude classes with fewer reference rows from the averages (default: %(default)s)",
    )
    parser.add_argument(
        "--resamples",
        type=parse_non_negative_int,
        default=1000,
        metavar="N",
        help="the number of bootstrap resamples (default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=parse_non_negative_int, default=0, help="the seed of the bootstrap (default: %(default)s)"
    )
    parser.add_argument("--json", action="store_true", help="print every metric as JSON")


def get_score_options(arguments: Namespace) -> ScoreOptions:
    """Return the scorer's keyword arguments in `arguments`."""
    return {"min_support": arguments.min_support, "resamples": arguments.resamples, "seed": arguments.seed}
