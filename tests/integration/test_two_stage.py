"""The student, distillation and the two-stage model, on a tiny base."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers.samples import PHRASES, SAMPLE_DIALOGUE, get_probabilities, make_dialogues, write_jsonl
from safetensors.numpy import load_file, save_file

from estkit import EstError, Tracker
from estkit.cli.main import main
from estkit.models.artifact import Adapter
from estkit.models.loading import load_model
from estkit.models.tfidf import extract_features


def strip_labels(records):
    return [{"turns": [{"role": turn["role"], "text": turn["text"]} for turn in record["turns"]]} for record in records]


def compute_accuracy(tracker):
    return np.mean([row["emotion"] == row["gold_emotion"] for row in tracker.predict(make_dialogues(40, seed=1))])


@pytest.fixture(scope="module")
def student_settings(tiny_base_directory):
    return {
        "method": "student", "base": str(tiny_base_directory), "embedding_size": 16, "width": 8, "lexicon_size": 0,
        "epochs": 6, "batch_size": 16, "learning_rate": 0.01,
    }  # fmt: skip


@pytest.fixture(scope="module")
def recipe_path(tmp_path_factory, tiny_base_directory, labeled_file, student_settings):
    directory = tmp_path_factory.mktemp("recipe")
    pool_path = write_jsonl(directory / "secret-pool.jsonl", strip_labels(make_dialogues(30, seed=7)))
    student = student_settings | {
        "heads": ["emotion", "strategy", "forecast"],
        "distill": [{"teacher": "encoder", "sources": {str(pool_path): 50}}],
    }
    recipe = {"base": str(tiny_base_directory), "context": "none", "train": {str(labeled_file): 1}, "epochs": 2}
    (directory / "recipe.json").write_text(json.dumps(recipe | {"lora_rank": 4, "student": student}))
    return directory / "recipe.json"


@pytest.fixture(scope="module")
def cascade_directory(tmp_path_factory, recipe_path):
    directory = tmp_path_factory.mktemp("adapters") / "cascade"
    assert main(["train", "--recipe", str(recipe_path), "-o", str(directory)]) == 0
    return directory


def test_both_stages_learn_and_student_is_complete_adapter(cascade_directory):
    student = Tracker.from_pretrained(cascade_directory / "student")
    assert compute_accuracy(student) > 0.95
    assert compute_accuracy(Tracker.from_pretrained(cascade_directory, threshold=1)) > 0.95
    assert Tracker.from_pretrained(cascade_directory, threshold=0).predict(SAMPLE_DIALOGUE) == student.predict(
        SAMPLE_DIALOGUE
    )
    assert 50 <= json.loads((cascade_directory / "student/scores.json").read_text())["distilled_messages"] < 54
    assert [path.name for path in cascade_directory.parent.iterdir()] == ["cascade"]
    assert not any("secret" in path.read_text() for path in cascade_directory.rglob("*.json"))


def test_encoder_reads_only_uncertain_and_unsupported_messages(cascade_directory, monkeypatch):
    texts = [turn["text"] for record in make_dialogues(20, seed=2) for turn in record["turns"][:1]] + ["甲", "", "乙丙"]
    records = [{"turns": [{"role": "customer", "text": text}]} for text in [*texts, "Это ужасно, ok"]]
    student_rows = Tracker.from_pretrained(cascade_directory / "student").predict(records)
    threshold = np.median([row["confidence"] for row in student_rows]) + 0.00005
    tracker, encoded_texts = Tracker.from_pretrained(cascade_directory, threshold=threshold), []
    run_encoder = tracker.model.encoder.run_dialogues

    def record_texts(dialogues, states):
        encoded_texts.extend(turn.text for turns in dialogues for turn in turns)
        return run_encoder(dialogues, states)

    monkeypatch.setattr(tracker.model.encoder, "run_dialogues", record_texts)
    rows = tracker.predict(records)
    expected_texts = [row["text"] for row in student_rows[:-1] if row["confidence"] < threshold]
    assert 0 < len(expected_texts) < len(texts)
    assert encoded_texts == [*expected_texts, "Это ужасно, ok"]
    encoder_tracker = Tracker(load_model(Adapter.load(cascade_directory), encoder_only=True))
    np.testing.assert_allclose(get_probabilities(rows[-1:]), get_probabilities(encoder_tracker.predict(records[-1])))


def test_output_is_continuous_at_threshold(cascade_directory):
    record = {"turns": [{"role": "customer", "text": "甲"}]}
    confidence = Tracker.from_pretrained(cascade_directory, threshold=0).predict(record)[0]["confidence"]
    low_threshold_probabilities, high_threshold_probabilities = (
        get_probabilities(Tracker.from_pretrained(cascade_directory, threshold=confidence + offset).predict(record))
        for offset in (-2e-4, 2e-4)
    )
    assert 0 < np.abs(low_threshold_probabilities - high_threshold_probabilities).max() < 0.005


def test_live_state_is_independent_of_threshold_but_job_fingerprint_is_not(cascade_directory):
    student_tracker, encoder_tracker = (
        Tracker.from_pretrained(cascade_directory, threshold=threshold) for threshold in (0, 1)
    )
    session = student_tracker.session()
    session.add("customer", "how dare you")
    assert (
        encoder_tracker.session(session.to_json()).add("customer", "many thanks")["transition"]
        == "negative_to_positive"
    )
    assert student_tracker.fingerprint != encoder_tracker.fingerprint


@pytest.mark.parametrize(("subdirectory", "threshold"), [(".", 1.5), (".", float("nan")), ("student", 0.5)])
def test_invalid_threshold_is_rejected(cascade_directory, subdirectory, threshold):
    with pytest.raises(EstError, match="threshold"):
        Tracker.from_pretrained(cascade_directory / subdirectory, threshold=threshold)


def test_numpy_student_equals_torch_student(cascade_directory):
    from estkit.models.student.numpy_encoder import NumpyStudentEncoder
    from estkit.models.student.torch_encoder import StudentEncoder

    adapter = Adapter.load(cascade_directory / "student")
    numpy_encoder, torch_encoder = NumpyStudentEncoder(adapter), StudentEncoder(adapter.recipe, adapter)
    texts = ["", *(turn["text"] for record in make_dialogues(40) for turn in record["turns"])]
    sequences = numpy_encoder.tokenizer.encode_texts(texts)
    for role in ("customer", "agent"):
        expected = torch_encoder(sequences, role).detach()
        np.testing.assert_allclose(numpy_encoder.embed_sequences(sequences, role), expected, atol=1e-4)


def test_saved_copy_includes_student_which_runs_without_heavy_imports(cascade_directory, tmp_path):
    tracker = Tracker.from_pretrained(cascade_directory)
    tracker.save_pretrained(tmp_path / "copy")
    assert Tracker.from_pretrained(tmp_path / "copy").predict(SAMPLE_DIALOGUE) == tracker.predict(SAMPLE_DIALOGUE)
    code = """if True:
        import sys, estkit
        estkit.Tracker.from_pretrained(sys.argv[1]).session().add("customer", "hi")
        assert not {"torch", "onnxruntime", "huggingface_hub"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "copy" / "student"], check=True)


def test_student_learns_from_teacher_recipe_without_labels(
    run_cli, tiny_base_directory, labeled_file, student_settings, tmp_path
):
    teacher = {"base": str(tiny_base_directory), "train": {str(labeled_file): 1}, "epochs": 1}
    (tmp_path / "teacher.json").write_text(json.dumps(teacher))
    mislabeled_dialogues = make_dialogues(120, seed=3)
    for turn in (turn for record in mislabeled_dialogues for turn in record["turns"] if "emotion" in turn):
        turn["emotion"] = "worry"
    pool = {
        "teacher": str(tmp_path / "teacher.json"),
        "sources": {str(write_jsonl(tmp_path / "a.jsonl", mislabeled_dialogues)): None},
    }
    (tmp_path / "student.json").write_text(json.dumps(student_settings | {"distill": [pool]}))
    run_cli("train", "--recipe", tmp_path / "student.json", "-o", tmp_path / "out")
    assert compute_accuracy(Tracker.from_pretrained(tmp_path / "out")) > 0.9


def test_test_split_is_rejected_as_pool(run_cli, tmp_path):
    (tmp_path / "recipe.json").write_text(json.dumps({"distill": [{"teacher": "fast", "sources": {"est:test": 5}}]}))
    message = run_cli("train", "--recipe", tmp_path / "recipe.json", "-o", tmp_path / "out", expect_error=True)
    assert "a test split is not for training" in message


def test_init_adapts_both_stages_and_reports_held_out_scores(run_cli, cascade_directory, tmp_path):
    def write_relabeled_dialogues(name, count, seed):
        records = make_dialogues(count, seed)
        for turn in (turn for record in records for turn in record["turns"] if turn.get("emotion") == "worry"):
            turn["emotion"] = "anxiety"
        return write_jsonl(tmp_path / name, records)

    arguments = (
        "--data",
        write_relabeled_dialogues("a.jsonl", 100, 5),
        "--test",
        write_relabeled_dialogues("b.jsonl", 30, 6),
    )
    output = run_cli("train", "--init", cascade_directory, *arguments, "--epochs", 12, "-o", tmp_path / "out")
    scores = json.loads((tmp_path / "out/scores.json").read_text())["adaptation"]
    assert scores["after"] > scores["before"]
    assert f"{scores['before']:.3f} before, {scores['after']:.3f} after\n" in output
    for name in ("adapter_model.safetensors", "student/student.safetensors"):
        assert (tmp_path / "out" / name).read_bytes() != (cascade_directory / name).read_bytes()


def test_adaptation_without_improvement_is_reported(run_cli, cascade_directory, tmp_path):
    train_path, test_path = (write_jsonl(tmp_path / f"{seed}.jsonl", make_dialogues(5, seed)) for seed in (8, 9))
    arguments = ("--data", train_path, "--test", test_path, "--epochs", 1, "-o", tmp_path / "out")
    assert "adapting did not help" in run_cli("train", "--init", cascade_directory / "student", *arguments)


def test_unlabeled_transcripts_change_only_student(run_cli, cascade_directory, tmp_path):
    pool_path = write_jsonl(tmp_path / "a.jsonl", strip_labels(make_dialogues(20, seed=9)))
    directory = shutil.copytree(cascade_directory, tmp_path / "out")
    run_cli("train", "--init", directory, "--unlabeled", pool_path, "-o", directory)
    unchanged_flags = [
        (directory / name).read_bytes() == (cascade_directory / name).read_bytes()
        for name in ("adapter_model.safetensors", "student/student.safetensors")
    ]
    assert unchanged_flags == [True, False]
    assert compute_accuracy(Tracker.from_pretrained(directory)) > 0.9


def test_interrupted_student_reuses_finished_encoder(run_cli, recipe_path, tmp_path, monkeypatch):
    from estkit.training.encoder import EncoderTrainer

    train, methods = EncoderTrainer.train, []

    def exit_in_first_student_run(trainer, *arguments):
        methods.append(trainer._recipe.method)
        if len(methods) == 2:
            raise SystemExit
        return train(trainer, *arguments)

    monkeypatch.setattr(EncoderTrainer, "train", exit_in_first_student_run)
    arguments = ("train", "--recipe", recipe_path, "--epochs", 1, "-o", tmp_path / "out")
    with pytest.raises(SystemExit):
        run_cli(*arguments)
    run_cli(*arguments)
    assert methods == ["encoder", "student", "student"]


@pytest.mark.parametrize("repeat_count", [2, 20])
def test_tfidf_keys_do_not_encode_private_text(run_cli, tmp_path, repeat_count):
    secret = "欧阳翠霞住酒仙桥 hunterxyz"
    texts = [f"{PHRASES['anger'][0]} {'甲' * index} {secret}" for index in range(repeat_count)]
    records = [{"turns": [{"role": "customer", "text": text, "emotion": "anger"}]} for text in texts]
    path = write_jsonl(tmp_path / "a.jsonl", records + make_dialogues(40))
    (tmp_path / "recipe.json").write_text(json.dumps({"base": None, "train": {str(path): 1}}))
    run_cli("train", "--recipe", tmp_path / "recipe.json", "-o", tmp_path / "out")
    keys = set(load_file(tmp_path / "out/heads.safetensors")["lexicon.emotion.keys"].tolist())
    assert len(keys) > 20
    assert not keys & {
        ord(first_character) << 21 | ord(second_character)
        for first_character, second_character in ("阳翠", "翠霞", "霞住", "酒仙", "仙桥")
    }
    assert extract_features(["hunterxyz"])[1].max() not in keys


def test_adapting_without_validation_keeps_cascade_calibration(run_cli, cascade_directory, tmp_path):
    data_path = write_jsonl(tmp_path / "a.jsonl", make_dialogues(5, seed=8))
    heads_path = shutil.copytree(cascade_directory, tmp_path / "initial") / "heads.safetensors"
    save_file(load_file(heads_path) | {"cascade.weights": np.float32([1.5, 0.25])}, heads_path)
    run_cli("train", "--init", heads_path.parent, "--data", data_path, "--epochs", 1, "-o", tmp_path / "out")
    assert load_file(tmp_path / "out/heads.safetensors")["cascade.weights"].tolist() == [1.5, 0.25]


def test_student_only_run_uses_given_validation_source(run_cli, cascade_directory, tmp_path):
    pool_path = write_jsonl(tmp_path / "a.jsonl", strip_labels(make_dialogues(5, seed=9)))
    validation_path = write_jsonl(tmp_path / "b.jsonl", make_dialogues(5, seed=10))
    arguments = ("--unlabeled", pool_path, "--validation", validation_path, "--epochs", 1, "-o", tmp_path / "out")
    assert "held-out messages" in run_cli("train", "--init", cascade_directory, *arguments)


def test_test_set_that_overlaps_student_data_is_rejected(run_cli, recipe_path, tmp_path):
    recipe, test_path = (
        json.loads(recipe_path.read_text()),
        write_jsonl(tmp_path / "a.jsonl", make_dialogues(5, seed=9)),
    )
    recipe["student"]["train"] = {str(test_path): 1}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    arguments = ("--recipe", tmp_path / "recipe.json", "--test", test_path, "-o", tmp_path / "out")
    assert "5 of its 5 dialogues" in run_cli("train", *arguments, expect_error=True)
