"""The shipped models against a transformers pipeline and model2vec, on the real Chinese and English test sets."""

import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from transformers import pipeline

from benchmarks.harness import (
    EST_COMMAND,
    ROOT,
    create_source_loader,
    list_customer_texts,
    measure_command,
    measure_seconds,
    print_row,
    write_jsonl,
)
from benchmarks.model2vec_baseline import load_classifier
from estkit import Tracker, score
from estkit.dialogues import iter_reference_rows
from estkit.models.torch_utils import silence_transformers

PIPELINE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PIPELINE_OPTIONS = {"truncation": True, "max_length": 128}
BATCH_SIZE = 32
LIVE_MESSAGE_COUNT = 100
TRACKER_ARGUMENTS = {
    "fast": ("fast", None),
    "default": ("default", None),
    "default, threshold 1": ("default", 1),
    "commercial": ("commercial", None),
}


def compare_batch_throughput(source, dialogues, classifier, trackers, predict_with_model2vec) -> None:
    texts, references = list_customer_texts(dialogues), list(iter_reference_rows(dialogues))
    records = [
        {
            "dialogue_id": dialogue.dialogue_id,
            "turns": [{"role": turn.role, "text": turn.text} for turn in dialogue.turns],
        }
        for dialogue in dialogues
    ]
    sorted_texts = sorted(texts, key=lambda text: len(classifier.tokenizer.tokenize(text)))
    pipeline_seconds = measure_seconds(partial(classifier, sorted_texts, batch_size=BATCH_SIZE, **PIPELINE_OPTIONS))
    print_row(source, "pipeline", f"{len(texts) / pipeline_seconds:,.0f} a second")
    predictors = {name: partial(tracker.predict, records) for name, tracker in trackers.items()}
    for name, predict in (predictors | {"model2vec": partial(predict_with_model2vec, texts)}).items():
        macro_f1 = score(predict(), references, task="emotion")["emotion_macro_f1"]
        seconds = measure_seconds(predict, 1 if "threshold" in name else 3)
        throughput_cells = f"{len(texts) / seconds:,.0f} a second", f"{pipeline_seconds / seconds:.1f}x"
        print_row(source, name, *throughput_cells, f"emotion macro-F1 {macro_f1:.3f}")


def compare_live_latency(dialogues, classifier, trackers) -> None:
    texts = list_customer_texts(dialogues)
    texts = texts[:: len(texts) // LIVE_MESSAGE_COUNT]
    pipeline_seconds = measure_seconds(lambda: [classifier(text, **PIPELINE_OPTIONS) for text in texts])
    for name in ("fast", "default"):
        add_message = partial(trackers[name].session().add, "customer")
        first_seconds, *_, last_seconds = (
            measure_seconds(lambda add=add_message: list(map(add, texts))) for _ in range(7)
        )
        latency = f"{1000 * first_seconds / len(texts):.2f} ms", f"{pipeline_seconds / first_seconds:.1f}x"
        print_row("live", name, *latency, f"after 600 messages {last_seconds / first_seconds:.2f}x the time")


def measure_process(*command) -> float:
    return measure_seconds(partial(subprocess.run, command, check=True, capture_output=True), 3)


def compare_startup(dialogues, temporary_directory: Path) -> None:
    compileall.compile_dir(ROOT / "src", quiet=1)  # As pip does on installation.
    input_path = write_jsonl(temporary_directory / "input.jsonl", dialogues[:1])
    code = f"import transformers; transformers.pipeline('text-classification', {PIPELINE_MODEL!r})"
    pipeline_seconds = measure_process(sys.executable, "-c", code)
    print_row("start-up", "pipeline", f"{pipeline_seconds:.2f} s")
    for name in ("fast", "default"):
        command = [*EST_COMMAND, "predict", input_path, "--model", name]
        seconds, peak_gigabytes = measure_process(*command), measure_command(command)[1]
        print_row(
            "start-up", name, f"{seconds:.2f} s", f"{pipeline_seconds / seconds:.1f}x", f"{peak_gigabytes:.2f} GB"
        )
    print_row("start-up", "est --help", f"{measure_process(*EST_COMMAND, '--help'):.2f} s")


def main(temporary_directory: Path) -> None:
    silence_transformers()
    loader, classifier = create_source_loader(), pipeline("text-classification", PIPELINE_MODEL, device="cpu")
    trackers = {
        name: Tracker.from_pretrained(model, device="cpu", threshold=threshold)
        for name, (model, threshold) in TRACKER_ARGUMENTS.items()
    }
    predict_with_model2vec = load_classifier(loader)
    for source in ("real:test", "real-en:test"):
        compare_batch_throughput(source, loader.load(source), classifier, trackers, predict_with_model2vec)
    compare_live_latency(loader.load("real:test"), classifier, trackers)
    compare_startup(loader.load("real:test"), temporary_directory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        main(Path(directory_name))
