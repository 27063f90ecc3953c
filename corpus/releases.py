"""The list of released dialogues, which fixes the split and the text of each."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple, cast

from corpus.reader import CORPUS_DIRECTORY
from estkit.types import Dialogue, Split
from estkit.utils.serialization import encode_json

RELEASED_PATH = CORPUS_DIRECTORY / "released.tsv"


class ReleasedDialogue(NamedTuple):
    """A line of `RELEASED_PATH`, after the dialogue id."""

    split: Split
    text_hash: str


def compute_text_hash(dialogue: Dialogue) -> str:
    """Hash the role and text of each turn of `dialogue`."""
    return sha256(encode_json([(turn.role, turn.text) for turn in dialogue.turns])).hexdigest()[:12]


def read_released_dialogues() -> dict[str, ReleasedDialogue]:
    """Return the released dialogues by id."""
    lines = map(str.split, RELEASED_PATH.read_text(encoding="utf-8").splitlines())
    return {dialogue_id: ReleasedDialogue(cast(Split, split), text_hash) for dialogue_id, split, text_hash in lines}


def check_released_dialogues(dialogues: Iterable[Dialogue]) -> None:
    """Raise `ValueError` if a released dialogue is missing from `dialogues`, or has another text there."""
    hashes = {dialogue.dialogue_id: compute_text_hash(dialogue) for dialogue in dialogues}
    for dialogue_id, released_dialogue in read_released_dialogues().items():
        if hashes.get(dialogue_id) != released_dialogue.text_hash:
            raise ValueError(f"{dialogue_id} is released, so it cannot be changed or removed")


def record_new_dialogues(dialogues: Iterable[Dialogue], split: str) -> None:
    """Append those of `dialogues` that are not listed yet to `RELEASED_PATH`."""
    released_ids = read_released_dialogues()
    with RELEASED_PATH.open("a", encoding="utf-8") as file:
        for dialogue in dialogues:
            if dialogue.dialogue_id not in released_ids:
                file.write(f"{dialogue.dialogue_id}\t{split}\t{compute_text_hash(dialogue)}\n")
