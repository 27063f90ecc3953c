"""Runs a predictor on a stream of dialogues in the current process."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from estkit.jobs.protocols import Predictor
from estkit.jobs.shards import open_shard_store, write_shard
from estkit.models.llm.answers import log_invalid_answers
from estkit.types import Dialogue, LabeledDialogue, Prediction, Row


def iter_predictions(predictor: Predictor[Prediction], dialogues: Iterable[Dialogue]) -> Iterator[LabeledDialogue]:
    """Predict `dialogues` lazily, one batch at a time.

    Args:
        predictor: The model.
        dialogues: Validated dialogues.

    Yields:
        Each dialogue with the predictions for its customer turns, in input order.
    """
    invalid_answer_count = 0
    for batch in _track_progress(predictor.iter_batches(dialogues)):
        for dialogue, rows in zip(batch, predictor.predict_batch(batch), strict=True):
            invalid_answer_count += predictor.count_invalid_answers(rows)
            yield dialogue, rows
    log_invalid_answers(invalid_answer_count)


def predict_to_file[RowT: Row](
    predictor: Predictor[RowT], dialogues: Iterable[Dialogue], output_path: Path, redact: bool = False
) -> None:
    """Write predictions to a file in constant memory. After an interruption, the same call resumes the job.

    Args:
        predictor: A tracker or a judge.
        dialogues: Validated dialogues.
        output_path: A .jsonl, .csv, .xlsx or .parquet path. It is replaced only when the job is complete.
        redact: Whether to mask personal details in the output.

    Raises:
        InputError: `output_path` is a directory or has an unsupported suffix, or another job is writing it.
        LimitError: The rows exceed the capacity of an xlsx sheet.
        OSError: The disk is full.
    """
    with open_shard_store(output_path, predictor.fingerprint, redact) as shard_store:
        for batch in _track_progress(predictor.iter_batches(dialogues)):
            if shard_path := shard_store.register_batch(batch):
                write_shard(predictor, batch, shard_path, shard_store.settings)


def _track_progress(batches: Iterable[list[Dialogue]]) -> Iterator[list[Dialogue]]:
    """Yield `batches`, and show a progress bar on a terminal after two seconds."""
    with tqdm(desc="predicting", unit=" dialogues", delay=2, disable=None, leave=False) as progress_bar:
        for batch in batches:
            yield batch
            progress_bar.update(len(batch))
