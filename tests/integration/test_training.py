import json
import random
import shutil
from itertools import product

import numpy as np
import pytest
from helpers.samples import PHRASES, get_probabilities, make_dialogues, write_jsonl
from safetensors.numpy import load_file, save_file

from estkit import Tracker, read
from estkit.evaluation.model import evaluate_model
from estkit.inference.state_migration import fit_state_migration
from estkit.io.writers import write_rows
from estkit.labels import EMOTIONS
from estkit.validation import parse_dialogue


def parse_dialogues(records):
    return [parse_dialogue(record, "sample", str(index)) for index, record in enumerate(records)]


def evaluate_records(tracker, records, resamples=0):
    return evaluate_model(tracker, parse_dialogues(records), resamples=resamples)


@pytest.fixture
def train_model(run_cli, tmp_path, tiny_base_directory, labeled_file):
    def run_training(name="out", expect_error=False, **settings):
        recipe = {
            "base": str(tiny_base_directory),
            "train": {str(labeled_file): 1},
            "epochs": 2,
            "lora_rank": 4,
        } | settings
        (tmp_path / "recipe.json").write_text(json.dumps(recipe))
        output = run_cli(
            "train", "--recipe", tmp_path / "recipe.json", "-o", tmp_path / name, expect_error=expect_error
        )
        return output if expect_error else tmp_path / name

    return run_training


def test_every_head_learns(tiny_tracker):
    scores = evaluate_records(tiny_tracker, make_dialogues(60, seed=1), resamples=20)
    assert scores["emotion_macro_f1"] > 0.95
    assert scores["strategy_macro_f1"] > 0.95
    assert scores["emotion_calibration_error"] < 0.2
    assert scores["forecast"]["all"]["rows"] > 0


@pytest.mark.parametrize("context", ["gru", "usda", "asap", "none"])
def test_context_layer_learns_without_tfidf_and_is_causal(train_model, context):
    directory = train_model(
        context=context,
        lexicon_size=0,
        epochs=26 if context == "usda" else 18,
        batch_size=16,
        learning_rate=0.0015,
        width=64,
    )
    tracker, held_out_dialogues = Tracker.from_pretrained(directory, device="cpu"), make_dialogues(40, seed=1)
    assert evaluate_records(tracker, held_out_dialogues, resamples=0)["emotion_accuracy"] > 0.7
    longest_dialogue = max(held_out_dialogues, key=lambda dialogue: len(dialogue["turns"]))
    session = tracker.session()
    live_rows = [
        row for turn in longest_dialogue["turns"] if "emotion" in (row := session.add(turn["role"], turn["text"]))
    ]
    np.testing.assert_allclose(
        get_probabilities(live_rows), get_probabilities(tracker.predict(longest_dialogue)), atol=2e-3
    )


def test_baselines_train_without_base_model(train_model):
    held_out_dialogues = make_dialogues(30, seed=1)
    assert (
        evaluate_records(Tracker.from_pretrained(train_model(base=None)), held_out_dialogues, resamples=0)[
            "emotion_accuracy"
        ]
        == 1
    )
    assert (
        len(
            {
                row["emotion"]
                for row in Tracker.from_pretrained(train_model(base=None, lexicon_size=0)).predict(held_out_dialogues)
            }
        )
        == 1
    )


def test_resumed_run_equals_uninterrupted_run(train_model, tmp_path, monkeypatch):
    from estkit.training.encoder import EncoderTrainer

    uninterrupted_directory, original_accumulate_gradients, steps = (
        train_model("uninterrupted"),
        EncoderTrainer._accumulate_gradients,
        [],
    )

    def exit_at_step_12(run, batch):
        steps.append(batch)
        if len(steps) == 12:
            raise SystemExit
        return original_accumulate_gradients(run, batch)

    monkeypatch.setattr(EncoderTrainer, "_accumulate_gradients", exit_at_step_12)
    with pytest.raises(SystemExit):
        train_model("interrupted")
    assert not (tmp_path / "interrupted").exists()
    resumed_directory = train_model("interrupted")
    assert len(steps) - 12 < 11, "the first epoch was trained again"
    for path in ("adapter_model.safetensors", "heads.safetensors"):
        np.testing.assert_equal(load_file(resumed_directory / path), load_file(uninterrupted_directory / path))
    assert not list(tmp_path.glob(".*"))


def test_live_state_migrates_across_two_retrainings(train_model):
    first_directory, second_directory, third_directory = (
        train_model(f"seed{seed}", seed=seed, width=8) for seed in range(3)
    )
    second_state = Tracker.from_pretrained(second_directory).session().to_json()
    fit_state_migration(first_directory, second_directory, parse_dialogues(make_dialogues(300)))
    assert Tracker.from_pretrained(second_directory).session(second_state).add("customer", "hi")["turn"] == 0
    fit_state_migration(second_directory, third_directory, parse_dialogues(make_dialogues(300)))
    first_tracker, third_tracker = (
        Tracker.from_pretrained(first_directory),
        Tracker.from_pretrained(third_directory),
    )
    migrated_states, expected_states = [], []
    for dialogue in make_dialogues(20, seed=1):
        sessions = first_tracker.session(), third_tracker.session()
        for session, turn in product(sessions, dialogue["turns"]):
            session.add(turn["role"], turn["text"])
        migrated_states.append(json.loads(third_tracker.session(sessions[0].to_json()).to_json())["context"])
        expected_states.append(json.loads(sessions[1].to_json())["context"])
    assert np.abs(np.subtract(migrated_states, expected_states)).mean() < np.abs(expected_states).mean() / 3


def test_custom_head_learns_its_label_column(train_model, tmp_path):
    records = make_dialogues(60)
    for turn in (turn for dialogue in records for turn in dialogue["turns"] if "emotion" in turn):
        turn["mood"] = "up" if turn.pop("emotion") == "gratitude" else "down"
    directory = train_model(
        heads={"mood": ["down", "up"]}, train={str(write_jsonl(tmp_path / "own.jsonl", records)): 1}
    )
    rows = Tracker.from_pretrained(directory).predict(records)
    assert np.mean([row["mood"] == row["gold_mood"] for row in rows]) > 0.95
    assert "emotion" not in rows[0]


def test_candidate_set_trains_total_probability(train_model, tmp_path):
    turn = {"role": "customer", "text": "hurry", "emotion_set": ["worry", "anxiety"]}
    path = write_jsonl(tmp_path / "sets.jsonl", [{"turns": [turn]}] * 100)
    (row,) = Tracker.from_pretrained(train_model(train={str(path): 1}, batch_size=10)).predict({"turns": [turn]})
    assert row["p_worry"] + row["p_anxiety"] > 0.9


def test_corrected_review_sheet_adapts_model(run_cli, tiny_adapter_directory, tiny_tracker, tmp_path):
    unlabeled_path = write_jsonl(tmp_path / "secret-name.jsonl", make_dialogues(80, seed=2))
    run_cli(
        "predict", unlabeled_path, "--model", tiny_adapter_directory, "--review", 120, "-o", tmp_path / "sheet.xlsx"
    )
    sheet = [
        {key: value for key, value in dialogue.items() if key != "turns"} | turn
        for dialogue in read(tmp_path / "sheet.xlsx")
        for turn in dialogue["turns"]
    ]
    confidences = sorted(float(row["confidence"]) for row in sheet if "emotion" in row)
    assert confidences == sorted(row["confidence"] for row in tiny_tracker.predict(read(unlabeled_path)))[:120]
    write_rows(
        tmp_path / "secret-name.xlsx", lambda: (row | {"emotion": "愤怒"} if "emotion" in row else row for row in sheet)
    )
    run_cli(
        "train",
        "--data",
        tmp_path / "secret-name.xlsx",
        "--init",
        tiny_adapter_directory,
        "--epochs",
        20,
        "-o",
        tmp_path / "adapted",
    )
    initial_probabilities, adapted_probabilities = (
        get_probabilities(tracker.predict(make_dialogues(20, 3)))
        for tracker in (tiny_tracker, Tracker.from_pretrained(tmp_path / "adapted"))
    )
    assert (
        adapted_probabilities[:, EMOTIONS.index("anger")].mean()
        > initial_probabilities[:, EMOTIONS.index("anger")].mean() * 1.1
    )
    adapter_text = "".join(
        path.read_text("utf-8") for path in (tmp_path / "adapted").iterdir() if path.suffix in (".md", ".json")
    )
    assert not any(
        text in adapter_text for text in ("secret-name", *(phrase for pair in PHRASES.values() for phrase in pair))
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": {"est:test": 1}}, "a test split is not for training"),
        ({"epoch": 3}, "unknown field `epoch`"),
        ({"epochs": "3"}, "Expected `int`, got `str` - at `$.epochs`"),
        ({"lora_targets": ["nothing"]}, "lora_targets match no module"),
        ({"layers": 9}, "has 3 layers"),
        ({"heads": {"mood": ["a"]}}, "no message has a label"),
        ({"base": "./no/such/directory"}, "cannot load this base model"),
    ],
)
def test_invalid_recipe_gives_one_line_error(train_model, settings, message):
    assert message in train_model(expect_error=True, **settings)


def test_test_split_rows_are_excluded_from_training(train_model, tmp_path):
    turns = [{"role": "customer", "text": "a", "emotion": "anger"}]
    path = write_jsonl(tmp_path / "a.jsonl", [{"split": split, "turns": turns} for split in ("train", "dev", "test")])
    record = json.loads((train_model(base=None, train={str(path): 1}) / "scores.json").read_text())
    assert record["labels"] == {"own data 1": 1}


def test_output_directory_with_user_recipe_is_not_overwritten(train_model):
    assert "already contains other files" in train_model(".", expect_error=True)


@pytest.mark.parametrize(("context", "uses_context"), [("gru", True), ("usda", True), ("asap", True), ("none", False)])
def test_context_layer_learns_labels_that_depend_on_earlier_turns(train_model, tmp_path, context, uses_context):
    """The dialogues differ only in their first message."""
    first_text_by_emotion = {"anger": "how dare you", "no_emotion": "what is my plan"}
    records = [
        {
            "turns": [
                {"role": "customer", "text": text, "emotion": emotion},
                {"role": "agent", "text": "对不起"},
                {"role": "customer", "text": "甲乙", "emotion": emotion},
            ]
        }
        for emotion, text in first_text_by_emotion.items()
    ]
    path = write_jsonl(tmp_path / "context.jsonl", records * 60)
    directory = train_model(
        context=context, heads=["emotion", "forecast"], train={str(path): 1}, epochs=8, batch_size=16, width=32
    )
    _, row_after_anger, _, row_after_neutral = Tracker.from_pretrained(directory).predict(records)
    assert ((row_after_anger["emotion"], row_after_neutral["emotion"]) == tuple(first_text_by_emotion)) == uses_context
    assert (row_after_anger["risk"] - row_after_neutral["risk"] > 0.6) == uses_context


def test_regression_head_learns_numeric_column(train_model, tmp_path):
    rng, urgency_by_text = random.Random(0), {"hurry up please": 0.9, "what is my plan": -0.6, "many thanks": 0.1}
    texts = rng.choices(list(urgency_by_text), k=200)
    records = [{"turns": [{"role": "customer", "text": text, "urgency": urgency_by_text[text]}]} for text in texts]
    path = write_jsonl(tmp_path / "urgency.jsonl", records)
    tracker = Tracker.from_pretrained(
        train_model(heads={"regression": ["urgency"]}, train={str(path): 1}, epochs=8, batch_size=10)
    )
    assert [row["urgency"] for row in tracker.predict(records[:9])] == pytest.approx(
        [urgency_by_text[text] for text in texts[:9]], abs=0.2
    )
    assert evaluate_records(tracker, records)["urgency_pearson"] > 0.95


@pytest.mark.parametrize(
    ("filename", "key_part", "message"),
    [("heads.safetensors", "context.gru", "does not match"), ("adapter_model.safetensors", "query", "weights lack")],
)
def test_init_rejects_renamed_weights(
    run_cli, tiny_adapter_directory, labeled_file, tmp_path, filename, key_part, message
):
    path = shutil.copytree(tiny_adapter_directory, tmp_path / "copy") / filename
    save_file({key.replace(key_part, f"{key_part}_2"): value for key, value in load_file(path).items()}, path)
    arguments = ("--data", labeled_file, "--init", path.parent, "-o", tmp_path / "out")
    assert message in run_cli("train", *arguments, expect_error=True)


def test_test_and_validation_options_filter_by_split_column(train_model, tmp_path):
    splits = ["train"] * 20 + ["dev"] * 3 + ["test"] * 7
    records = [record | {"split": split} for record, split in zip(make_dialogues(30), splits, strict=True)]
    path = str(write_jsonl(tmp_path / "a.jsonl", records))
    directory = train_model(base=None, train={path: 1}, validation=[path], test=[path])
    record = json.loads((directory / "scores.json").read_text())
    message_counts = [sum("emotion" in turn for turn in dialogue["turns"]) for dialogue in records]
    assert record["labels"]["own data 1"] == sum(message_counts[:20])
    assert record["tests"]["own data 1"]["rows"] == sum(message_counts[23:])


@pytest.mark.parametrize(("shared_count", "keep_ids"), [(1, True), (15, False)])
def test_test_set_that_overlaps_training_data_is_rejected(train_model, tmp_path, shared_count, keep_ids):
    overlapping_records = [
        record if keep_ids else {"turns": record["turns"]} for record in make_dialogues(shared_count)
    ]
    path = str(write_jsonl(tmp_path / "a.jsonl", overlapping_records + make_dialogues(20, seed=1)))
    assert f"{shared_count} of its {shared_count + 20} dialogues" in train_model(expect_error=True, test=[path])


def test_corrupt_checkpoint_is_discarded(tmp_path):
    from estkit.training.loop import Checkpoint

    checkpoint, state = Checkpoint(tmp_path / "checkpoint"), {"step": 3, "scores": [0.5], "best_weights": None}
    checkpoint.save_state(state)
    assert checkpoint.load_state() == state
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-9])
    assert checkpoint.load_state() is None


def test_same_file_without_split_column_is_rejected_as_validation(train_model, labeled_file):
    assert "both training and validation" in train_model(expect_error=True, validation=[str(labeled_file)])


def test_unlabeled_test_set_is_rejected_before_training(train_model, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"turns": [{"role": "customer", "text": "hi"}]}])
    assert "no message has a label" in train_model(expect_error=True, test=[str(path)])
    assert not list(tmp_path.glob(".*"))
