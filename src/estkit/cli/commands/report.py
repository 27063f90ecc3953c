"""`est report`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import date
from pathlib import Path

from estkit.cli.arguments import (
    add_inference_arguments,
    add_read_arguments,
    create_alert_rules,
    create_source_loader,
    create_tracker_factory,
    parse_positive_int,
)

DESCRIPTION = (
    "Write an HTML report of why conversations went wrong and what changed, from transcripts or from predictions."
)


def add_arguments(parser: ArgumentParser) -> None:
    add_inference_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("report.html"), help="the HTML file (default: %(default)s)"
    )
    parser.add_argument("--table", type=Path, help="also write a table with one row per dialogue")
    parser.add_argument("--summary", type=Path, metavar="FILE.json", help="also write the findings as JSON")
    parser.add_argument("--rules", type=Path, metavar="FILE.toml", help="your own categories and phrase alerts")
    parser.add_argument("--since", type=_parse_date, metavar="YYYY-MM-DD", help="the first day to include")
    parser.add_argument("--until", type=_parse_date, metavar="YYYY-MM-DD", help="the last day to include")
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help="include only dialogues with this metadata value, or without it if the operator is != (repeatable)",
    )
    parser.add_argument("--date-column", metavar="NAME", help="the column that dates a dialogue (default: detected)")
    parser.add_argument(
        "--period",
        type=parse_positive_int,
        metavar="DAYS",
        help="the length of the two compared periods (default: 7, or more at a low volume)",
    )
    parser.add_argument(
        "--language", choices=("en", "zh"), default="en", help="the language of the report (default: %(default)s)"
    )
    parser.add_argument("--no-mask", action="store_true", help="do not mask personal details")
    add_read_arguments(parser)


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"must be a date such as 2026-03-04, got {text!r}") from None


def run_command(arguments: Namespace) -> None:
    from estkit.jobs.output_conflicts import check_output_conflicts
    from estkit.reporting.options import ReportOptions
    from estkit.reporting.report import check_report_paths, write_report
    from estkit.reporting.rules import CustomRules
    from estkit.reporting.stored_predictions import load_stored_predictions

    check_report_paths(arguments.output, arguments.table, arguments.summary)
    options = ReportOptions(
        since=arguments.since,
        until=arguments.until,
        where=arguments.where,
        date_column=arguments.date_column,
        period=arguments.period,
        rules=CustomRules.from_toml(arguments.rules) if arguments.rules else CustomRules(),
    )
    loader = create_source_loader(arguments)
    for output_path in filter(None, (arguments.output, arguments.table, arguments.summary)):
        check_output_conflicts(arguments.inputs, output_path, loader.options, is_prediction_file=False)
    labeled_dialogues = load_stored_predictions(arguments.inputs, loader.options, create_alert_rules(arguments))
    dialogues = labeled_dialogues or loader.stream_all(arguments.inputs)  # Reports invalid input before a model loads.
    write_report(
        dialogues,
        arguments.output,
        arguments.table,
        arguments.language,
        mask=not arguments.no_mask,
        tracker=None if labeled_dialogues else create_tracker_factory(arguments)(),
        options=options,
        summary_path=arguments.summary,
    )
