"""ConvAbuse (Cercas Curry et al. 2021): messages to chatbots, rated from 1 (not abusive) to -3."""

from collections.abc import Mapping
from statistics import fmean

from estkit.data.corpora.base import DialoguesBySplit, iter_csv_rows
from estkit.data.corpora.emotion_sets import ANGER, EmotionSets, create_labeled_turn
from estkit.labels import EMOTIONS
from estkit.types import AGENT, CUSTOMER, SPLITS, Dialogue, Role, Turn

TASK = "abuse"
_EMOTION_SETS: EmotionSets = {
    "not_abusive": tuple(emotion for emotion in EMOTIONS if emotion != "insult"),
    "abusive": ANGER,
}
LABELS = tuple(_EMOTION_SETS)
_CONTEXT_COLUMNS: dict[str, Role] = {"prev_agent": AGENT, "prev_user": CUSTOMER, "agent": AGENT}


def parse_splits(*contents: bytes) -> DialoguesBySplit:
    """Parse the train, validation and test files. A message is abusive if most of its ratings are below 0."""
    return {
        split: list(map(_parse_row, iter_csv_rows(content))) for split, content in zip(SPLITS, contents, strict=True)
    }


def _parse_row(row: Mapping[str, str]) -> Dialogue:
    # Ratings are one-hot encoded in columns named "<rater>_is_abuse.<rating>".
    ratings = [int(column.split(".")[1]) for column in row if "_is_abuse." in column and row[column] in ("1", "1.0")]
    label = LABELS[fmean(rating < 0 for rating in ratings) > 0.5]
    turn = create_labeled_turn(row["user"], TASK, label, _EMOTION_SETS)
    turn.labels[f"{TASK}_raters"] = [LABELS[rating < 0] for rating in ratings]
    turn.metadata["ratings"] = ratings
    context = [Turn(role, row[column]) for column, role in _CONTEXT_COLUMNS.items() if row[column] not in ("", "_")]
    return Dialogue(f"convabuse-{int(float(row['example_id']))}", [*context, turn], {"language": "en"})
