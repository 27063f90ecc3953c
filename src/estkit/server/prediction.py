"""Labels the whole dialogues of several requests together."""

from collections.abc import Sequence
from itertools import chain, islice

import msgspec

from estkit.errors import InputError
from estkit.inference.tracker import Tracker
from estkit.server.schemas import PredictBody, RequestError
from estkit.types import Dialogue
from estkit.validation import MAX_TURNS, iter_checking_unique_ids


def parse_dialogues(body: PredictBody) -> list[Dialogue]:
    """Return the dialogues of `body`. Raise `RequestError` if they have too many messages or a duplicate id."""
    if (turn_count := sum(len(dialogue.turns) for dialogue in body.dialogues)) > MAX_TURNS:
        raise RequestError(413, "dialogues", f"must have at most {MAX_TURNS:,} messages in total, got {turn_count:,}")
    dialogues = (
        Dialogue(
            str(number if dialogue.dialogue_id is None else dialogue.dialogue_id),
            [turn.to_turn() for turn in dialogue.turns],
        )
        for number, dialogue in enumerate(body.dialogues, 1)
    )
    try:
        return list(iter_checking_unique_ids(dialogues))
    except InputError as error:
        raise RequestError(422, "dialogue_id", error.reason) from error


def predict_requests(tracker: Tracker, requests: Sequence[Sequence[Dialogue]]) -> list[bytes]:
    """Return the response body for each of `requests`. Different requests may use the same dialogue id."""
    batches = tracker.iter_batches(chain.from_iterable(requests))
    rows_by_dialogue = chain.from_iterable(map(tracker.predict_batch, batches))
    return [
        msgspec.json.encode({"rows": list(chain.from_iterable(islice(rows_by_dialogue, len(dialogues))))})
        for dialogues in requests
    ]
