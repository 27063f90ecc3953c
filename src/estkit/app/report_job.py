"""The dialogues of one upload: labels them batch by batch, and derives the report and the tables."""

import html
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from estkit.app.uploads import create_temporary_directory
from estkit.errors import InputError, LimitError
from estkit.inference.tracker import Tracker
from estkit.io.options import ReadOptions
from estkit.io.reader import iter_dialogues
from estkit.jobs.review import ReviewRow
from estkit.reporting.report import write_report
from estkit.text.redaction import mask_dialogue, mask_predictions
from estkit.types import Dialogue, LabeledDialogue, Record
from estkit.utils.batching import iter_batches

# Both limits apply after decompression, because a small .gz or .xlsx file can expand greatly.
MAX_MESSAGES = 100_000
MAX_CHARACTERS = 20_000_000
REPORT_FILE = "report.html"
DIALOGUES_FILE = "dialogues.csv"
_BATCH_TURN_COUNT = 1000
"""Small enough that the request for one batch ends before a proxy's timeout."""
_TRANSCRIPT_COLUMNS = ("emotion", "transition", "satisfaction", "confidence", "valence")


class ReportJob:
    """Reads `paths` with `options`, and holds the dialogues and their predictions.

    Raises:
        InputError: A file is invalid.
        LimitError: The files exceed `MAX_MESSAGES` or `MAX_CHARACTERS`.
    """

    def __init__(self, tracker: Tracker, paths: Sequence[Path], options: ReadOptions | None = None) -> None:
        self.dialogue_count = self.message_count = self.character_count = 0
        self.labeled_dialogues: list[LabeledDialogue] = []
        self._tracker = tracker
        dialogues = self._iter_dialogues(paths, options)
        self._pending_batches = deque(iter_batches(dialogues, _BATCH_TURN_COUNT, lambda dialogue: len(dialogue.turns)))
        self._report_files: dict[tuple[bool, str], dict[str, str]] = {}
        self._lock = threading.Lock()

    def label_next_batch(self) -> bool:
        """Label one batch, if any is pending, and return whether all dialogues are labeled."""
        with self._lock:
            if self._pending_batches:
                batch = self._pending_batches[0]
                self.labeled_dialogues += zip(batch, self._tracker.predict_batch(batch), strict=True)
                self._pending_batches.popleft()
            return not self._pending_batches

    def label_remaining_batches(self) -> None:
        """Label all pending batches."""
        while not self.label_next_batch():
            pass

    def build_report_files(self, mask: bool, language: str) -> dict[str, str]:
        """Return the content of the report and of its table, by file name. The result is cached."""
        self.label_remaining_batches()
        with self._lock:
            if (mask, language) not in self._report_files:
                with create_temporary_directory() as directory:
                    paths = directory / REPORT_FILE, directory / DIALOGUES_FILE
                    write_report(self.labeled_dialogues, *paths, language, mask=mask, tracker=self._tracker)
                    contents = {path.name: path.read_bytes().decode() for path in directory.iterdir()}
                self._report_files[mask, language] = contents
            return self._report_files[mask, language]

    def get_labeled_dialogue(self, index: int, mask: bool) -> LabeledDialogue:
        """Return the dialogue at `index` with its predictions, both masked if `mask` is true."""
        return mask_predictions(*self.labeled_dialogues[index]) if mask else self.labeled_dialogues[index]

    def iter_transcript_rows(self, mask: bool) -> Iterator[Record]:
        """Yield a row for each message of either role, with its metadata and any predicted labels."""
        for index in range(len(self.labeled_dialogues)):
            dialogue, predictions = self.get_labeled_dialogue(index, mask)
            prediction_by_turn = {prediction["turn"]: dict(prediction) for prediction in predictions}
            for turn_index, turn in enumerate(dialogue.turns):
                prediction = prediction_by_turn.get(turn_index, {})
                row = {"dialogue_id": dialogue.dialogue_id, "turn": turn_index, "role": turn.role, "text": turn.text}
                row |= {column: prediction.get(column) for column in _TRANSCRIPT_COLUMNS}
                metadata = dialogue.metadata | turn.metadata
                yield row | {f"input_{key}" if key in row else key: value for key, value in metadata.items()}

    def search_dialogues(self, query: str) -> list[int]:
        """Return the indices of the dialogues whose id or text contains `query`, least confident first."""
        query = query.strip().casefold()
        confidence_by_index = {
            index: min(prediction["confidence"] for prediction in predictions)
            for index, (dialogue, predictions) in enumerate(self.labeled_dialogues)
            if predictions
            and any(
                query in text.casefold() for text in (dialogue.dialogue_id, *(turn.text for turn in dialogue.turns))
            )
        }
        return sorted(confidence_by_index, key=confidence_by_index.__getitem__)

    def iter_training_rows(self, corrections: Mapping[int, Mapping[int, str]], mask: bool) -> Iterator[ReviewRow]:
        """Yield the dialogues in `corrections`, an emotion by dialogue index and turn index, as a review sheet.

        The other messages have no label, so that a model is not trained on its own predictions.
        """
        if not any(corrections.values()):
            raise InputError("no label was corrected")
        for index, (dialogue, _) in enumerate(self.labeled_dialogues):
            if emotion_by_turn := corrections.get(index):
                dialogue = mask_dialogue(dialogue) if mask else dialogue
                for turn_index, turn in enumerate(dialogue.turns):
                    row = ReviewRow(
                        dialogue_id=dialogue.dialogue_id,
                        role=turn.role,
                        text=turn.text,
                        emotion=emotion_by_turn.get(turn_index),
                        confidence=None,
                    )
                    if "split" in dialogue.metadata:
                        row["split"] = dialogue.metadata["split"]
                    yield row

    def _iter_dialogues(self, paths: Sequence[Path], options: ReadOptions | None) -> Iterator[Dialogue]:
        for dialogue in iter_dialogues(paths, options):
            self.dialogue_count += 1
            self.message_count += len(dialogue.turns)
            self.character_count += sum(len(turn.text) for turn in dialogue.turns)
            if self.message_count > MAX_MESSAGES or self.character_count > MAX_CHARACTERS:
                raise LimitError(f"the upload exceeds {MAX_MESSAGES:,} messages or {MAX_CHARACTERS:,} characters")
            yield dialogue


def render_report_iframe(document: str) -> str:
    """Embed the page `document` in a sandboxed iframe. Its fragment links require the `base` element."""
    document = document.replace("<title>", '<base href="about:srcdoc"><title>', 1)
    return f'<iframe class="report-frame" title="report" sandbox srcdoc="{html.escape(document)}"></iframe>'
