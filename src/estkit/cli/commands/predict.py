"""`est predict`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from estkit.cli.arguments import (
    add_inference_arguments,
    add_read_arguments,
    create_alert_rules,
    create_source_loader,
    create_tracker_factory,
    parse_positive_int,
)
from estkit.errors import InputError
from estkit.io.options import ReadOptions
from estkit.types import Dialogue

if TYPE_CHECKING:
    from estkit.inference.tracker import Tracker
    from estkit.models.llm.judge import Judge

DESCRIPTION = "Label each customer message with an emotion, a transition and a satisfaction."


def add_arguments(parser: ArgumentParser) -> None:
    add_inference_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, help="a .jsonl, .csv, .xlsx or .parquet file (default: print the dialogues)"
    )
    parser.add_argument("--redact", action="store_true", help="mask personal details in the output")
    mode_group = parser.add_mutually_exclusive_group()
    mode_group.add_argument(
        "--review", type=parse_positive_int, metavar="N", help="write the N least confident messages, for correction"
    )
    mode_group.add_argument("--ray", action="store_true", help="distribute the job with Ray Data")
    mode_group.add_argument("--zero-shot", metavar="LM", help="prompt this language model, without an adapter")
    mode_group.add_argument("--judge", metavar="LM", help="ask this language model which emotions are plausible")
    parser.add_argument("--endpoint", metavar="URL", help="an OpenAI-compatible API for --zero-shot or --judge")
    parser.add_argument("--no-mask", action="store_true", help="send unmasked text to the endpoint")
    parser.add_argument(
        "--generate", action="store_true", help="make a language model generate its answer instead of scoring labels"
    )
    add_read_arguments(parser)


def run_command(arguments: Namespace) -> None:
    from estkit.jobs.local import predict_to_file
    from estkit.jobs.ray_runner import predict_with_ray

    loader = create_source_loader(arguments)
    _check_arguments(arguments, loader.options)
    dialogues = loader.stream_all(arguments.inputs, declare_splits=bool(arguments.review))
    if arguments.judge:
        predict_to_file(_load_judge(arguments), dialogues, arguments.output, arguments.redact)
    elif arguments.ray:
        load_tracker = create_tracker_factory(arguments, arguments.generate)
        predict_with_ray(load_tracker, dialogues, arguments.output, arguments.redact)
    elif arguments.review:
        _write_review_sheet(_load_tracker(arguments), dialogues, arguments)
    elif arguments.output:
        predict_to_file(_load_tracker(arguments), dialogues, arguments.output, arguments.redact)
    else:
        _print_predictions(_load_tracker(arguments), dialogues, arguments.redact)


def _check_arguments(arguments: Namespace, options: ReadOptions) -> None:
    from estkit.io.writers import check_output_path
    from estkit.jobs.output_conflicts import check_output_conflicts
    from estkit.jobs.review import check_sheet_path

    uses_language_model = arguments.zero_shot or arguments.judge
    if arguments.endpoint and not uses_language_model:
        raise InputError("--endpoint requires the model's name in --zero-shot or --judge")
    if arguments.backend == "onnx" and uses_language_model:
        raise InputError("--backend onnx runs only encoder adapters, so it excludes --zero-shot and --judge")
    if arguments.output:
        check_output_path(arguments.output)
        if arguments.review:
            check_sheet_path(arguments.output)
        check_output_conflicts(arguments.inputs, arguments.output, options, is_prediction_file=True)
    elif arguments.review or arguments.ray or arguments.judge:
        raise InputError("--review, --ray and --judge require an output file; set -o")


def _load_tracker(arguments: Namespace) -> Tracker:
    from estkit.inference.tracker import Tracker

    if not arguments.zero_shot:
        return create_tracker_factory(arguments, arguments.generate)()
    return Tracker.zero_shot(
        arguments.zero_shot,
        endpoint=arguments.endpoint,
        device=arguments.device,
        generate=arguments.generate,
        mask=not arguments.no_mask,
        rules=create_alert_rules(arguments),
    )


def _load_judge(arguments: Namespace) -> Judge:
    from estkit.models.llm.backends import create_backend
    from estkit.models.llm.judge import Judge

    backend = create_backend(
        arguments.judge,
        endpoint=arguments.endpoint,
        device=arguments.device,
        generate=arguments.generate,
        mask=not arguments.no_mask,
    )
    return Judge(backend)


def _write_review_sheet(tracker: Tracker, dialogues: Iterable[Dialogue], arguments: Namespace) -> None:
    from estkit.io.writers import write_rows
    from estkit.jobs.local import iter_predictions
    from estkit.jobs.review import build_review_sheet
    from estkit.text.redaction import mask_predictions

    labeled_dialogues = iter_predictions(tracker, dialogues)
    if arguments.redact:
        labeled_dialogues = starmap(mask_predictions, labeled_dialogues)
    rows = build_review_sheet(labeled_dialogues, arguments.review)
    write_rows(arguments.output, lambda: rows, overwrite=False)


def _print_predictions(tracker: Tracker, dialogues: Iterable[Dialogue], redact: bool) -> None:
    from estkit.cli.terminal import DialogueFormatter
    from estkit.jobs.local import iter_predictions

    formatter = DialogueFormatter(tracker, use_color=sys.stdout.isatty())
    for dialogue, rows in iter_predictions(tracker, dialogues):
        if redact:
            from estkit.text.redaction import mask_dialogue  # Its patterns take 0.1 s to compile.

            dialogue = mask_dialogue(dialogue)
        print(formatter.format_dialogue(dialogue, rows))
