"""Restores labeled dialogues from prediction files, so that a report requires no model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter

from estkit.data.sources import parse_source
from estkit.errors import InputError
from estkit.inference.alerts import AlertRules
from estkit.io.dropped_columns import list_metadata_records, remove_columns
from estkit.io.options import ReadOptions
from estkit.io.prediction_files import iter_table_rows, parse_prediction_row
from estkit.types import CUSTOMER, Dialogue, LabeledDialogue, Prediction, Turn
from estkit.validation import LABEL_INDEXES

_NON_METADATA_COLUMNS = {*Prediction.__annotations__, *LABEL_INDEXES, "role", "emotion_raters", "emotion_set"}
_NON_METADATA_PREFIXES = ("p_", "gold_")


def load_stored_predictions(
    sources: Sequence[str], options: ReadOptions, rules: AlertRules
) -> Iterator[LabeledDialogue] | None:
    """Stream the dialogues of prediction files.

    Args:
        sources: Paths or corpus splits.
        options: Overrides for column names and the encoding.
        rules: The thresholds with which the alerts are recomputed.

    Returns:
        An iterator over the dialogues, which have only customer turns, with their prediction rows. None if `sources`
        are transcripts or corpus splits.

    Raises:
        InputError: A file is missing. Iteration raises it if `sources` mixes predictions and transcripts, or if the
            rows are invalid or not sorted.
    """
    if any(split for _, split in map(parse_source, sources)):
        return None
    table_rows = iter_table_rows(sources, options)
    if (first_row := next(table_rows, None)) is None:
        return None
    labeled_dialogues = _group_by_dialogue(rules.apply(map(parse_prediction_row, chain([first_row], table_rows))))
    return remove_columns(labeled_dialogues, options.drop_columns, lambda pair: list_metadata_records(pair[0]))


def _group_by_dialogue(predictions: Iterable[Prediction]) -> Iterator[LabeledDialogue]:
    seen_ids = set()
    for dialogue_id, row_group in groupby(predictions, itemgetter("dialogue_id")):
        rows = list(row_group)
        if dialogue_id in seen_ids or rows != sorted(rows, key=itemgetter("turn")):
            raise InputError(
                "the predictions are out of order; sort them by dialogue_id and turn",
                location=f"dialogue {dialogue_id}",
            )
        seen_ids.add(dialogue_id)
        yield Dialogue(dialogue_id, list(map(_restore_turn, rows))), rows


def _restore_turn(row: Prediction) -> Turn:
    metadata = {
        key: value
        for key, value in row.items()
        if key not in _NON_METADATA_COLUMNS and not key.startswith(_NON_METADATA_PREFIXES)
    }
    return Turn(CUSTOMER, row["text"], metadata=metadata)
