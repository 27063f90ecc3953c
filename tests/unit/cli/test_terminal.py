from types import SimpleNamespace

import numpy as np
import pytest

from estkit import Tracker
from estkit.cli.terminal import DialogueFormatter
from estkit.labels import EMOTIONS
from estkit.models.heads.registry import create_heads
from estkit.types import Dialogue, Turn

LABELS_BY_HEAD = {"emotion": EMOTIONS, "regression": ["valence", "arousal"], "topic": ["billing", "outage"]}
INSULT_OUTPUT = [0, 0, 0, 0, 0.25, 0.75, 0]


def format_outputs(output_by_head, use_color=False):
    """Format a dialogue whose only turn has the head outputs in `output_by_head`."""
    tracker = Tracker(SimpleNamespace(heads=create_heads({name: LABELS_BY_HEAD[name] for name in output_by_head})))
    dialogue = Dialogue("1", [Turn("customer", "hello\x1b[2J")], {"confidence": "high", "alerts": "none"})
    (rows,) = tracker.decode_batch([dialogue], {name: np.array([output]) for name, output in output_by_head.items()})
    return DialogueFormatter(tracker, use_color).format_dialogue(dialogue, rows)


@pytest.mark.parametrize(
    ("output_by_head", "expected_labels"),
    [
        ({"emotion": INSULT_OUTPUT}, "insult 0.75 | negative_to_negative | dissatisfied | ALERT insult"),
        ({"emotion": [0] * 7}, "invalid 0.00 | invalid | invalid"),
        ({"regression": [0, -0.5]}, "valence 0.00 | arousal -0.50"),
        ({"topic": [0.1, 0.9], "regression": [1, 2]}, "outage 0.90 | valence 1.00 | arousal 2.00"),
    ],
)
def test_formatter_shows_columns_of_each_head(output_by_head, expected_labels):
    assert format_outputs(output_by_head) == f"# 1\ncustomer: hello [2J  [{expected_labels}]\n"


def test_formatter_colors_labels_by_satisfaction():
    text = format_outputs({"emotion": INSULT_OUTPUT}, use_color=True)
    assert "  \x1b[31m[insult" in text
    assert text.endswith("]\x1b[0m\n")
