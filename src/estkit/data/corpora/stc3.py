"""NTCIR-14 STC-3: Weibo helpdesk dialogues in Chinese, and their English translation."""

import orjson

from estkit.data.corpora.base import DialoguesBySplit
from estkit.data.corpora.label_files import join_split_labels
from estkit.types import AGENT, CUSTOMER, Dialogue, Turn


def parse_splits(language: str, content: bytes) -> DialoguesBySplit:
    """Parse the training file in `language`, "zh" or "en". A translation has the labels of its original."""
    dialogues_by_id = {}
    for record in orjson.loads(content):
        original_id = f"stc3-{record['id']}"
        turns = [
            Turn(CUSTOMER if turn["sender"] == "customer" else AGENT, " ".join(turn["utterances"]))
            for turn in record["turns"]
        ]
        ratings = [annotation["quality"]["S"] for annotation in record["annotations"]]
        dialogue_id = original_id if language == "zh" else f"{original_id}-{language}"
        metadata = {"language": language, "satisfaction_ratings": ratings}
        dialogues_by_id[original_id] = Dialogue(dialogue_id, turns, metadata)
    return join_split_labels(dialogues_by_id)
