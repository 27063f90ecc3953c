"""The JD.com chats of USS, with EST labels instead of the USS ratings."""

from estkit.data.corpora.base import DialoguesBySplit
from estkit.data.corpora.label_files import join_split_labels
from estkit.data.corpora.uss import parse_asap_file
from estkit.types import Dialogue, Turn


def parse_splits(validation_content: bytes, test_content: bytes) -> DialoguesBySplit:
    """Parse ASAP's two JDDC files. The label files define the splits."""
    dialogues_by_id = {}
    for dialogue in parse_asap_file(validation_content, "jddc-valid") + parse_asap_file(test_content, "jddc-test"):
        turns = [Turn(turn.role, turn.text) for turn in dialogue.turns[:-1]]  # The last turn is OVERALL.
        dialogues_by_id[dialogue.dialogue_id] = Dialogue(dialogue.dialogue_id, turns, {"language": "zh"})
    return join_split_labels(dialogues_by_id)
