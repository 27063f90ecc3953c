"""Derives dialogue-level outcomes from the prediction rows of one dialogue."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise
from statistics import fmean
from typing import NamedTuple

from estkit.labels import POLARITY_BY_EMOTION
from estkit.text.dates import parse_date_candidates
from estkit.types import AGENT, Dialogue, Prediction, Record

OUTCOMES = ("ended_badly", "turned", "recovered", "abusive")
_NEGATIVITY_WINDOW = 3
_MAX_BARE_REPLY_WORDS = 2
# Two Chinese characters count as one word. The length limit divides the text of other scripts without spaces.
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|(?:[^\W\u3400-\u9fff]|\b['’]\b){1,16}")
_SUMMARY_COLUMNS = (
    "customer_messages", "negative_messages", "mean_valence", "first_emotion", "last_emotion", "transition",
    "satisfaction", *OUTCOMES, "turning_point", "alerts",
)  # fmt: skip


class OutcomeMatch(NamedTuple):
    """An occurrence of an outcome in a dialogue.

    Attributes:
        turn_index: The turn that the report highlights.
        priority: The sort key among the dialogues with that outcome. Higher values come first.
    """

    turn_index: int
    priority: float


def get_polarity(row: Prediction) -> str:
    """Return the polarity of the predicted emotion in `row`."""
    return POLARITY_BY_EMOTION[str(row["emotion"])]


def filter_informative_messages(rows: Sequence[Prediction]) -> Sequence[Prediction]:
    """Return the `rows` that are evidence of the customer's emotion, or all if none is.

    Two kinds of message are predicted neutral, but resolve nothing: one without text, such as an image, and a bare
    reply, such as "No." or "好的", after a negative message.
    """
    informative_rows, polarity = [], "neutral"
    for row in rows:
        if row["text"].strip() and not (polarity == "negative" and _is_bare_reply(row)):
            informative_rows.append(row)
            polarity = get_polarity(row)
    return informative_rows or rows


def _is_bare_reply(row: Prediction) -> bool:
    """Return whether `row` is neutral and has at most `_MAX_BARE_REPLY_WORDS` words."""
    return get_polarity(row) == "neutral" and not any(islice(_WORD.finditer(row["text"]), _MAX_BARE_REPLY_WORDS, None))


def detect_outcomes(rows: Sequence[Prediction]) -> dict[str, OutcomeMatch]:
    """Return by name those of `OUTCOMES` that occur in `rows`. docs/report.md defines them."""
    rows = filter_informative_messages(rows)
    polarities = list(map(get_polarity, rows))
    negative_indices = [index for index, polarity in enumerate(polarities) if polarity == "negative"]
    if not negative_indices:
        return {}
    outcomes = {}
    negativity_score = -sum(rows[index]["valence"] for index in negative_indices[-_NEGATIVITY_WINDOW:])
    if polarities[-1] == "negative":
        run_start = next((index + 1 for index in reversed(range(len(rows))) if polarities[index] != "negative"), 0)
        outcomes["ended_badly"] = OutcomeMatch(rows[run_start]["turn"], negativity_score)
    if recovery_row := next((row for row in rows[negative_indices[-1] :] if get_polarity(row) == "positive"), None):
        outcomes["recovered"] = OutcomeMatch(recovery_row["turn"], negativity_score + recovery_row["valence"])
    elif negative_indices[0] > 0:
        outcomes["turned"] = OutcomeMatch(rows[negative_indices[0]]["turn"], negativity_score + rows[0]["valence"])
    if insult_rows := [row for row in rows if row["emotion"] == "insult"]:
        outcomes["abusive"] = OutcomeMatch(insult_rows[0]["turn"], sum(row["confidence"] for row in insult_rows))
    return outcomes


def find_turning_point(rows: Sequence[Prediction]) -> int | None:
    """Return the turn index of the polarity change with the largest valence difference, or None if there is none."""
    polarity_changes = [
        (abs(row["valence"] - previous_row["valence"]), row["turn"])
        for previous_row, row in pairwise(filter_informative_messages(rows))
        if get_polarity(row) != get_polarity(previous_row)
    ]
    return max(polarity_changes)[1] if polarity_changes else None


def collect_alert_rules(rows: Sequence[Prediction]) -> set[str]:
    """Return the names of the alert rules that triggered in `rows`."""
    return {alert["rule"] for row in rows for alert in row["alerts"]}


def summarize_dialogue(dialogue: Dialogue, rows: Sequence[Prediction]) -> Record:
    """Return the row of `dialogue` in the per-dialogue table. Metadata with a reserved name is prefixed `input_`."""
    summary: Record = {"dialogue_id": dialogue.dialogue_id, "customer_messages": len(rows)}
    if rows:
        outcomes, last_row = detect_outcomes(rows), filter_informative_messages(rows)[-1]
        summary |= {
            "negative_messages": sum(get_polarity(row) == "negative" for row in rows),
            "mean_valence": round(fmean(row["valence"] for row in rows), 4),
            "first_emotion": rows[0]["emotion"],
            "last_emotion": last_row["emotion"],
            "transition": last_row["transition"],
            "satisfaction": last_row["satisfaction"],
            **{outcome: outcome in outcomes for outcome in OUTCOMES},
            "turning_point": find_turning_point(rows),
            "alerts": sorted(collect_alert_rules(rows)),
        }
    metadata = merge_metadata(dialogue)
    return summary | {f"input_{key}" if key in _SUMMARY_COLUMNS else key: value for key, value in metadata.items()}


def merge_metadata(dialogue: Dialogue) -> Record:
    """Merge the metadata of `dialogue` with that of its turns.

    A time field takes its first value, and any other field its last. Dialogue metadata overrides agent turns, which
    override customer turns, so a dialogue is attributed to the last agent.
    """
    turns = [turn for turn in dialogue.turns if turn.metadata]
    first_values = {key: value for turn in reversed(turns) for key, value in turn.metadata.items()}
    turns_by_precedence = sorted(turns, key=lambda turn: turn.role == AGENT)
    last_values = {key: value for turn in turns_by_precedence for key, value in turn.metadata.items()}
    first_times = {key: value for key, value in first_values.items() if parse_date_candidates(key, value)}
    return last_values | first_times | dialogue.metadata
