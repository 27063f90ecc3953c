import json
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers.samples import ROOT, make_dialogues

import estkit
from estkit.dialogues import iter_reference_rows
from estkit.validation import parse_dialogue


def test_batched_scores_match_library_and_buffer_is_cleared(tiny_tracker):
    records = make_dialogues(20, 1)
    predictions = tiny_tracker.predict(records)
    references = list(iter_reference_rows(parse_dialogue(record, "sample", "") for record in records))
    metric = estkit.load_metric()
    metric.add(prediction=predictions[0], reference=references[0])
    metric.add_batch(predictions=predictions[1:9], references=references[1:9])
    scores = metric.compute(predictions=predictions[9:], references=references[9:], resamples=50)
    assert scores == estkit.score(predictions, references, resamples=50)
    with pytest.raises(ValueError, match="no references"):
        metric.compute()


def test_task_config_accepts_compute_metrics_arrays():
    from transformers import EvalPrediction

    logits, labels = EvalPrediction(np.eye(3)[[0, 1, 1]], np.array([0, 1, 2]))
    scores = estkit.load_metric("satisfaction").compute(predictions=logits.argmax(-1), references=labels)
    assert scores["satisfaction_accuracy"] == pytest.approx(2 / 3)


def test_score_accepts_data_frame_and_rejects_dataset_dict():
    from datasets import Dataset, DatasetDict

    dataset = Dataset.from_dict({"emotion": ["anger", "worry"]})
    assert estkit.score(dataset.to_pandas(), dataset, task="emotion")["emotion_accuracy"] == 1
    with pytest.raises(ValueError, match="expected one split, got a DatasetDict with the splits test"):
        estkit.score(dataset, DatasetDict(test=dataset), task="emotion")


def test_two_processes_share_cache_without_network_or_estkit(tmp_path):
    code = """if True:
        import json, socket, sys
        sys.modules["estkit"] = None
        def reject_network_access(*_): raise AssertionError("the metric used the network")
        socket.socket.connect = socket.getaddrinfo = reject_network_access
        import evaluate
        rank = int(sys.argv[1])
        batch = {"predictions": ["anger"], "references": [["anger", "worry"][rank]]}
        local_scores = evaluate.load("est_metric", "emotion").compute(**batch)
        metric = evaluate.load("est_metric", "emotion", num_process=2, process_id=rank, experiment_id="x")
        distributed_scores = metric.compute(**batch)
        print(json.dumps([scores and scores["emotion_accuracy"] for scores in (local_scores, distributed_scores)]))"""
    environment = os.environ | {name: str(tmp_path / name) for name in ("HF_MODULES_CACHE", "HF_METRICS_CACHE")}
    processes = [
        subprocess.Popen([sys.executable, "-c", code, rank], cwd=ROOT, env=environment, stdout=subprocess.PIPE)
        for rank in "01"
    ]
    assert [json.loads(process.communicate()[0]) for process in processes] == [[1, 0.5], [0, None]]
