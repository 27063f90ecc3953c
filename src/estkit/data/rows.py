"""The columns of each dataset config, and the conversion of a dialogue to rows."""

from collections.abc import Collection, Iterator

from datasets import ClassLabel, Features, List, Value

from estkit.data.corpora.registry import CORPUS_LABELS, MULTI_LABEL_TASKS
from estkit.dialogues import derive_reference_labels, iter_reference_rows
from estkit.labels import TASKS
from estkit.types import Dialogue, Label, Record, Row
from estkit.utils.serialization import encode_json
from estkit.validation import LABEL_INDEXES

MAX_HISTORY_TURNS = 200
"""The limit on the `history` column, which makes dataset size linear in dialogue length."""
MESSAGE_COLUMNS = ("dialogue_id", "turn", "text", "history", "category", "language")

_STRING_FEATURE = Value("string")
_TURN_COLUMNS = ("role", "text", *TASKS, "also", "strategy")
_DIALOGUE_COLUMNS = ("dialogue_id", "category", "language")
_CLASS_LABEL_INDEXES = {column: LABEL_INDEXES[column] for column in (*TASKS, "also")}
_OPTIONAL_FEATURES = {
    **{task: List(_STRING_FEATURE) if task in MULTI_LABEL_TASKS else _STRING_FEATURE for task in CORPUS_LABELS},
    **{f"{task}_raters": List(_STRING_FEATURE) for task in (*TASKS, *CORPUS_LABELS)},
    "emotion_set": List(_STRING_FEATURE),
}


def build_features(config: str, turn_fields: Collection[str] = ()) -> Features:
    """Return the features of `config`. "joint" includes the optional label columns named in `turn_fields`."""
    if config == "dialogues":
        turn_features = dict.fromkeys((*_TURN_COLUMNS, "metadata"), _STRING_FEATURE)
        return Features(
            dict.fromkeys(_DIALOGUE_COLUMNS, _STRING_FEATURE)
            | {"turns": List(turn_features), "metadata": _STRING_FEATURE}
        )
    features = dict.fromkeys(MESSAGE_COLUMNS, _STRING_FEATURE)
    features |= {"turn": Value("int32"), "history": List({"role": _STRING_FEATURE, "text": _STRING_FEATURE})}
    if config in TASKS:
        return Features(features | {"label": ClassLabel(names=list(TASKS[config]))})
    features |= {column: ClassLabel(names=list(index.labels)) for column, index in _CLASS_LABEL_INDEXES.items()}
    features |= {column: feature for column, feature in _OPTIONAL_FEATURES.items() if column in turn_fields}
    return Features(features)


def iter_message_rows(dialogue: Dialogue) -> Iterator[Record]:
    """Yield the rows of `dialogue` in the config "joint", with the EST labels as ids."""
    messages = [{"role": turn.role, "text": turn.text} for turn in dialogue.turns]
    dialogue_fields = dialogue.metadata | {"dialogue_id": dialogue.dialogue_id}
    dialogue_columns = {column: _format_string(dialogue_fields.get(column)) for column in _DIALOGUE_COLUMNS}
    for row in iter_reference_rows([dialogue]):
        label_ids = {
            column: index[row[column]] if column in row else None for column, index in _CLASS_LABEL_INDEXES.items()
        }
        optional_labels = {
            column: _normalize_optional_label(column, row[column]) for column in _OPTIONAL_FEATURES.keys() & row.keys()
        }
        history = messages[max(0, row["turn"] - MAX_HISTORY_TURNS) : row["turn"]]
        yield row | dialogue_columns | label_ids | optional_labels | {"history": history}


def build_dialogue_row(dialogue: Dialogue) -> Record:
    """Return the row of `dialogue` in the config "dialogues", with labels as names."""
    derived_labels = derive_reference_labels(dialogue)
    turns = [
        _pack_metadata(derived_labels.get(index, {}) | turn.to_dict(), _TURN_COLUMNS)
        for index, turn in enumerate(dialogue.turns)
    ]
    dialogue_fields = dialogue.metadata | {"dialogue_id": dialogue.dialogue_id}
    return _pack_metadata(dialogue_fields, _DIALOGUE_COLUMNS) | {"turns": turns}


def _normalize_optional_label(column: str, value: object) -> Label | None:
    """Convert `value` to the type of `column`. Lists may be joined by "; " and may contain label ids."""
    if value is None or _OPTIONAL_FEATURES[column] == _STRING_FEATURE:
        return _format_string(value)
    label_index = _CLASS_LABEL_INDEXES.get(column.removesuffix("_raters").removesuffix("_set"))
    labels = value if isinstance(value, list) else str(value).split("; ")
    return [(label_index.get_name(label) if label_index else None) or str(label) for label in labels]


def _pack_metadata(fields: Row, columns: Collection[str]) -> Record:
    """Return `columns` as strings, and the other `fields` as JSON under "metadata"."""
    metadata = {key: value for key, value in fields.items() if key not in columns}
    row = {column: _format_string(fields.get(column)) for column in columns}
    return row | {"metadata": encode_json(metadata).decode() if metadata else None}


def _format_string(value: object) -> str | None:
    return None if value is None else str(value)
