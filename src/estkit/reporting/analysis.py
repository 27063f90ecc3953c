"""Computes the findings of a report, in three passes over temporary files."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import date
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from estkit.errors import InputError
from estkit.inference.tracker import Tracker
from estkit.io.writers import check_output_path
from estkit.jobs.local import iter_predictions
from estkit.labels import EMOTIONS, TRANSITIONS
from estkit.reporting.aggregation import DialogueContext, ReportStatistics
from estkit.reporting.changes import detect_changes
from estkit.reporting.dialogue_table import build_table_row, write_table
from estkit.reporting.examples import ExampleHeap, ExampleLoader
from estkit.reporting.findings import DialogueList, Findings
from estkit.reporting.model_info import describe_model
from estkit.reporting.options import ReportOptions
from estkit.reporting.outcomes import merge_metadata, summarize_dialogue
from estkit.reporting.periods import get_period_index, select_comparison
from estkit.reporting.proportions import Proportion
from estkit.reporting.rules import CustomRules
from estkit.reporting.selection import DialogueSelection, SourceItem, format_filters
from estkit.reporting.spool import Spool, open_spool
from estkit.reporting.terms import extract_dialogue_terms
from estkit.reporting.topic_statistics import DialogueFeatures, DialogueSampler, TopicStatistics
from estkit.reporting.trend import compute_trend
from estkit.text.redaction import mask_dialogue, mask_record
from estkit.types import Alert, Dialogue, LabeledDialogue, Prediction, Record, Row
from estkit.validation import parse_dialogue


class _PendingRow(NamedTuple):
    """A table row whose topic is not known yet."""

    summary: Record
    day: date | None
    categories: list[str]


def compute_findings(
    dialogues: Iterable[Row | Dialogue | LabeledDialogue],
    tracker: Tracker | None = None,
    options: ReportOptions | None = None,
    *,
    mask: bool = True,
    table_path: str | Path | None = None,
) -> Findings:
    """Find the drivers, changes, outcomes and breakdowns of dialogues, deterministically and in bounded memory.

    Args:
        dialogues: Dialogues, or tuples of a dialogue and its prediction rows. It is iterated once.
        tracker: The model that the findings name. It predicts the selected dialogues that have no rows.
        options: The filters, periods and rules.
        mask: Whether to mask personal details in the findings and the table.
        table_path: If set, a .jsonl, .csv, .xlsx or .parquet file to write, with one row per dialogue.

    Returns:
        A `Findings` dataclass, which [report.md](report.md#findings) describes. Its `to_dict()` is the JSON summary.

    Raises:
        InputError: A dialogue is invalid or has no EST emotions, an option names an unknown column, the filters select
            nothing, or `table_path` has an unsupported suffix.
    """
    options = options or ReportOptions()
    if table_path:
        check_output_path(Path(table_path))
    model = describe_model(tracker) if tracker else None
    with ExitStack() as stack:
        selection = DialogueSelection(_iter_source_items(dialogues), options, stack.enter_context(open_spool()))
        comparison = select_comparison(selection.daily_counts, options.period)
        statistics = ReportStatistics(list(options.rules.alerts), selection.date_field_names)
        sampler = DialogueSampler()
        dialogue_spool: Spool[LabeledDialogue] = stack.enter_context(open_spool())
        feature_spool: Spool[DialogueFeatures] = stack.enter_context(open_spool())
        pending_rows: Spool[_PendingRow] = stack.enter_context(open_spool())
        for dialogue, rows in _iter_labeled_dialogues(selection, tracker):
            rows, metadata = _add_phrase_alerts(rows, options.rules), merge_metadata(dialogue)
            day = selection.parse_date(metadata)
            categories = options.rules.match_categories(row["text"] for row in rows)
            if table_path:
                summary = summarize_dialogue(dialogue, rows)
                pending_rows.append(_PendingRow(mask_record(summary, dialogue) if mask else summary, day, categories))
            if rows:
                offset, period_index = dialogue_spool.append((dialogue, rows)), get_period_index(day, comparison)
                metadata = mask_record(metadata, dialogue) if mask else metadata
                ended_badly = statistics.add_dialogue(
                    dialogue, rows, metadata, DialogueContext(offset, day, period_index)
                )
                terms = list(extract_dialogue_terms(dialogue))
                feature_spool.append(DialogueFeatures(offset, terms, categories, ended_badly, period_index))
                sampler.add_dialogue(offset, period_index)

        topic_statistics = TopicStatistics(_iter_sample(sampler, dialogue_spool, mask), options.rules)
        topic_names = topic_statistics.count_dialogues(feature_spool)
        table_rows: Spool[Record] = stack.enter_context(open_spool())
        for summary, day, categories in pending_rows:
            topic_name = next(topic_names) if summary["customer_messages"] else None
            table_rows.append(build_table_row(summary, day, topic_name, categories, model))
        deque(topic_names, maxlen=0)  # Counts the dialogues if there is no table.
        if table_path:
            write_table(Path(table_path), table_rows.__iter__)

        loader, totals = ExampleLoader(dialogue_spool, mask), statistics.period_counts
        drivers, topics = topic_statistics.rank_topics(totals.overall, loader)

        def build_list(count: int, heap: ExampleHeap | None) -> DialogueList:
            return DialogueList(Proportion(count, totals.overall.total), loader.load_examples(heap) if heap else [])

        alert_counts = dict(statistics.alert_counts.most_common())
        date_field = selection.date_field
        return Findings(
            estkit_version=version("estkit"),
            model=model,
            is_masked=mask,
            filters=format_filters(options, mask),
            dialogue_count=statistics.dialogue_count,
            drivers=drivers,
            changes=detect_changes(totals, statistics.select_categorical_fields(), topic_statistics, loader),
            comparison=comparison,
            topics=topics,
            outcomes={
                outcome: build_list(statistics.outcome_counts[outcome], heap)
                for outcome, heap in statistics.examples_by_outcome.items()
            },
            alerts={
                name: build_list(alert_counts.get(name, 0), statistics.examples_by_alert.get(name))
                for name in (*alert_counts, *options.rules.alerts)
            },
            emotion_counts={emotion: statistics.emotion_counts[emotion] for emotion in EMOTIONS},
            transition_counts={transition: statistics.transition_counts[transition] for transition in TRANSITIONS},
            trend=compute_trend(date_field.name, statistics.daily_proportions) if date_field else None,
            breakdowns=statistics.list_breakdowns(),
            strategy_rates=statistics.list_strategy_rates(),
        )


def _iter_source_items(dialogues: Iterable[Row | Dialogue | LabeledDialogue]) -> Iterator[SourceItem]:
    for number, item in enumerate(dialogues, 1):
        record, rows = item if isinstance(item, tuple) else (item, None)
        yield (
            record if isinstance(record, Dialogue) else parse_dialogue(record, f"dialogue {number}", str(number)),
            rows,
        )


def _iter_labeled_dialogues(items: Iterable[SourceItem], tracker: Tracker | None) -> Iterator[LabeledDialogue]:
    for is_labeled, run in groupby(items, lambda item: item[1] is not None):
        if is_labeled:
            yield from ((dialogue, rows or []) for dialogue, rows in run)
        elif tracker:
            yield from iter_predictions(tracker, (dialogue for dialogue, _ in run))
        else:
            raise InputError("dialogues without prediction rows require a tracker")


def _add_phrase_alerts(rows: list[Prediction], rules: CustomRules) -> list[Prediction]:
    """Return `rows` with the phrase alerts of `rules`, which replace any alerts with the same names."""
    if not rules.alerts:
        return rows
    updated_rows = [row.copy() for row in rows]
    for row in updated_rows:
        row["alerts"] = [alert for alert in row["alerts"] if alert["rule"] not in rules.alerts]
        row["alerts"] += [Alert(rule=name, turns=[row["turn"]]) for name in rules.match_alerts(row["text"])]
    return updated_rows


def _iter_sample(sampler: DialogueSampler, spool: Spool[LabeledDialogue], mask: bool) -> Iterator[tuple[Dialogue, int]]:
    for offset, stratum in sampler.list_sample():
        dialogue, _ = spool.read_item(offset)
        yield mask_dialogue(dialogue) if mask else dialogue, stratum
