import json

from helpers.samples import make_dialogues, write_jsonl

from estkit.io.prediction_files import read_label_rows
from estkit.io.writers import write_rows
from estkit.labels import TASKS, derive_labels


def test_score_joins_on_keys_and_reports_missing_and_duplicate_rows(run_cli, tmp_path):
    reference_path = write_jsonl(tmp_path / "references.jsonl", make_dialogues(9))
    prediction_path = tmp_path / "predictions.csv"
    rows = [{key: row[key] for key in ("dialogue_id", "turn", *TASKS)} for row in read_label_rows(reference_path)]
    write_rows(prediction_path, lambda: rows[::-1])
    assert json.loads(run_cli("score", prediction_path, reference_path, "--json"))["joint_macro_f1"] == 1
    assert "1.000 [1.000, 1.000]" in run_cli("score", prediction_path, reference_path)
    assert "not significant" in run_cli("compare", prediction_path, prediction_path, reference_path)
    write_rows(prediction_path, lambda: [*rows[1:], rows[1]])
    error = run_cli("score", prediction_path, reference_path, expect_error=True)
    assert "1 row duplicated in the predictions" in error
    assert "1 row missing from the predictions (d0-0 turn 0)" in error


def test_score_uses_corpus_specific_labels(run_cli, tmp_path):
    turns = [{"role": "customer", "text": "a"}, {"role": "customer", "text": "b", "meld_emotion": "joy"}]
    reference_path = write_jsonl(tmp_path / "references.jsonl", [{"dialogue_id": "1", "turns": turns}])
    predictions = [{"dialogue_id": "1", "turn": turn, "meld_emotion": "joy"} for turn in (0, 1)]
    prediction_path = write_jsonl(tmp_path / "predictions.jsonl", predictions)
    scores = json.loads(run_cli("score", prediction_path, reference_path, "--json"))
    assert (scores["meld_emotion_accuracy"], scores["rows"]) == (1, 1)


def test_score_includes_dialogue_with_unlabeled_first_message(run_cli, tmp_path):
    unlabeled_turn = {"role": "customer", "text": "a"}
    labeled_turn = {"role": "customer", "text": "b", "emotion": "anger"}
    dialogues = [{"turns": [unlabeled_turn, labeled_turn]}, {"turns": [labeled_turn]}]
    reference_path = write_jsonl(tmp_path / "references.jsonl", dialogues)
    predictions = [
        {"dialogue_id": dialogue_id, "turn": turn, **derive_labels("anger", "anger")}
        for dialogue_id, turn in (("1", 0), ("1", 1), ("2", 0))
    ]
    prediction_path = write_jsonl(tmp_path / "predictions.jsonl", predictions)
    scores = json.loads(run_cli("score", prediction_path, reference_path, "--json"))
    assert scores["rows"] == 2
    assert "tasks:emotion+satisfaction|" in scores["signature"]


def test_score_accepts_float_ids_empty_cells_and_chinese_headers(run_cli, tmp_path):
    reference_path, complete_path, sparse_path = (
        tmp_path / f"{name}.csv" for name in ("references", "complete", "sparse")
    )
    reference_path.write_text("dialogue_id,turn,情绪,satisfaction\n1,0,anger,0\n1,2,worry,\n", "utf-8")
    complete_path.write_text("dialogue_id,turn,emotion,satisfaction\n1,0,4,0\n1,2,1,0\n")
    sparse_path.write_text("dialogue_id,turn,emotion\n1,0,4.0\n1,2,\n")
    assert json.loads(run_cli("score", sparse_path, "--json", reference_path))["emotion_accuracy"] == 0.5
    assert run_cli("score", sparse_path, reference_path).startswith(
        "1 predictions of emotion are not one of its labels"
    )
    assert run_cli("score", complete_path, reference_path).startswith("satisfaction is not scored")
    assert "emotion_macro_f1" in run_cli("compare", complete_path, sparse_path, complete_path)
