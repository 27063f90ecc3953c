import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers.samples import SAMPLE_DIALOGUE, get_probabilities, make_dialogues, write_jsonl
from safetensors.numpy import load_file, save_file

from estkit import EstError, Tracker
from estkit.labels import EMOTIONS, TASKS, derive_labels


@pytest.fixture(params=["tiny_tracker", "default_tracker"])
def any_tracker(request):
    return request.getfixturevalue(request.param)


def test_prediction_rows_have_documented_columns(tiny_tracker):
    turns = [
        {"role": "agent", "text": "对不起"},
        {"role": "customer", "text": "一群废物", "emotion": "愤怒", "time": "09:00"},
        {"role": "customer", "text": ""},
    ]
    first_row, empty_text_row = tiny_tracker.predict([{"dialogue_id": 7, "queue": "q", "risk": "high", "turns": turns}])
    assert list(first_row) == [
        "dialogue_id", "turn", "text", *TASKS, "confidence", "valence", *(f"p_{emotion}" for emotion in EMOTIONS),
        "risk", "agent_strategy", "alerts", "queue", "input_risk", "gold_emotion", "time",
    ]  # fmt: skip
    assert (first_row["dialogue_id"], first_row["turn"], first_row["emotion"], first_row["gold_emotion"]) == (
        "7",
        1,
        "insult",
        "anger",
    )
    assert (first_row["agent_strategy"], first_row["confidence"]) == ("apology", first_row["p_insult"])
    assert first_row["valence"] == pytest.approx(2 * first_row["p_gratitude"] + first_row["p_no_emotion"] - 1, abs=1e-3)
    assert empty_text_row["text"] == ""
    assert derive_labels(empty_text_row["emotion"], "insult").items() <= empty_text_row.items()
    assert tiny_tracker.predict([]) == tiny_tracker.predict([{"turns": turns[:1]}]) == []


def test_rows_are_independent_of_later_turns_batch_and_gold_labels(any_tracker):
    dialogues = make_dialogues(25, seed=4)
    batch_rows = any_tracker.predict(dialogues)
    single_rows = []
    for dialogue in dialogues:
        unlabeled_turns = [{"role": turn["role"], "text": turn["text"]} for turn in dialogue["turns"]]
        single_rows += [
            any_tracker.predict({"turns": unlabeled_turns[: index + 1]})[-1]
            for index, turn in enumerate(unlabeled_turns)
            if turn["role"] == "customer"
        ]
    np.testing.assert_allclose(get_probabilities(single_rows), get_probabilities(batch_rows), atol=1e-3)


def test_live_rows_equal_batch_rows_across_save_and_restore(any_tracker):
    turns = [
        {"role": turn["role"], "text": turn["text"]}
        for dialogue in make_dialogues(8, seed=5)
        for turn in dialogue["turns"]
    ]
    session, live_rows, sizes = any_tracker.session(), [], []
    for index, turn in enumerate(turns):
        if index % 5 == 4:
            sizes.append(len(session.to_json()))
            session = any_tracker.session(session.to_json())
        live_rows.append(session.add(**turn))
    batch_rows = any_tracker.predict({"dialogue_id": "live", "turns": turns})
    for row in batch_rows:
        assert live_rows[row["turn"]].pop("alerts") == row.pop("alerts")
        assert live_rows[row["turn"]] == pytest.approx(row, abs=2e-4)
        if row["agent_strategy"]:
            assert live_rows[row["turn"] - 1]["risk"] == pytest.approx(row["risk"], abs=2e-4)
    assert max(sizes) < 1.2 * min(sizes)


def test_state_from_another_adapter_is_rejected(tiny_tracker, default_tracker):
    with pytest.raises(EstError, match="another adapter"):
        default_tracker.session(tiny_tracker.session().to_json())
    with pytest.raises(EstError, match=r"not from Session\.to_json"):
        tiny_tracker.session("{")


def test_concurrent_processes_agree_without_importing_torch(tiny_tracker, tmp_path):
    tiny_tracker.save_pretrained(tmp_path / "copy")
    code = """if True:
        import json, sys, estkit
        rows = estkit.Tracker.from_pretrained(sys.argv[1], device="cpu").predict(estkit.read(sys.argv[2]))
        assert not {"torch", "transformers"} & set(sys.modules)
        print(json.dumps(rows))"""
    command = [sys.executable, "-c", code, tmp_path / "copy", write_jsonl(tmp_path / "a.jsonl", [SAMPLE_DIALOGUE])]
    environment = os.environ | {"ESTKIT_CACHE": str(tmp_path / "cache")}
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(3)]
    assert [json.loads(process.communicate()[0]) for process in processes] == [
        tiny_tracker.predict(SAMPLE_DIALOGUE)
    ] * 3


def test_changed_weights_invalidate_onnx_cache(tiny_adapter_directory, tiny_tracker, tmp_path):
    path = shutil.copytree(tiny_adapter_directory, tmp_path / "copy") / "adapter_model.safetensors"
    assert Tracker.from_pretrained(path.parent, device="cpu").predict(SAMPLE_DIALOGUE) == tiny_tracker.predict(
        SAMPLE_DIALOGUE
    )
    save_file({key: 9 * value for key, value in load_file(path).items()}, path)
    assert Tracker.from_pretrained(path.parent, device="cpu").predict(SAMPLE_DIALOGUE) != tiny_tracker.predict(
        SAMPLE_DIALOGUE
    )


@pytest.mark.parametrize("removed_prefix", ["scale.emotion", "scale.forecast", "roles.agent", "context.gru"])
def test_missing_head_weights_raise_error(tiny_adapter_directory, tmp_path, removed_prefix):
    path = shutil.copytree(tiny_adapter_directory, tmp_path / "copy") / "heads.safetensors"
    save_file({key: value for key, value in load_file(path).items() if not key.startswith(removed_prefix)}, path)
    with pytest.raises(EstError, match=r"heads\.safetensors: has no"):
        Tracker.from_pretrained(path.parent)
    path.unlink()
    with pytest.raises(EstError, match=r"cannot read heads\.safetensors"):
        Tracker.from_pretrained(path.parent)


def test_torch_and_onnx_backends_agree(any_tracker):
    torch_tracker = Tracker.from_pretrained(any_tracker.adapter.folder, backend="torch")
    differences = np.abs(
        get_probabilities(torch_tracker.predict(make_dialogues(20)))
        - get_probabilities(any_tracker.predict(make_dialogues(20)))
    )
    assert differences.max() < 0.06
    assert differences.mean() < 0.005


@pytest.mark.parametrize(
    "corruption",
    [
        {"context": [1, 2]},
        {"context": [float("nan")] * 96},
        {"context": ["a"] * 96},
        {"context": [[0.0] * 96]},
        {"progress": {"dialogue_id": "a", "turn": -1}},
        {"progress": {"dialogue_id": "a", "first_emotion": "joy"}},
        {"progress": {"dialogue_id": "a", "recent": [[0]]}},
        {"rules": {"window": "5"}},
    ],
)
def test_corrupt_state_is_rejected_on_restore(tiny_tracker, corruption):
    with pytest.raises(EstError, match="not from Session"):
        tiny_tracker.session(json.dumps(json.loads(tiny_tracker.session().to_json()) | corruption))


def test_predict_rejects_duplicate_ids(tiny_tracker):
    with pytest.raises(EstError, match="duplicate dialogue id '007'"):
        tiny_tracker.predict([SAMPLE_DIALOGUE, SAMPLE_DIALOGUE])


def test_concurrent_calls_equal_sequential_calls(any_tracker):
    batches = [make_dialogues(6, seed) for seed in range(12)]
    with ThreadPoolExecutor(6) as executor:
        assert list(executor.map(any_tracker.predict, batches)) == list(map(any_tracker.predict, batches))


def test_lora_alpha_changes_digest_and_onnx_outputs(tiny_adapter_directory, tiny_tracker, tmp_path):
    path = shutil.copytree(tiny_adapter_directory, tmp_path / "copy") / "adapter_config.json"
    config = json.loads(path.read_text())
    path.write_text(json.dumps(config | {"lora_alpha": 4 * config["lora_alpha"]}))
    onnx_tracker, torch_tracker = (Tracker.from_pretrained(path.parent, backend=name) for name in ("onnx", "torch"))
    original_probabilities, onnx_probabilities, torch_probabilities = (
        get_probabilities(tracker.predict(make_dialogues(20)))
        for tracker in (tiny_tracker, onnx_tracker, torch_tracker)
    )
    assert onnx_tracker.model.digest != tiny_tracker.model.digest
    assert (
        np.abs(onnx_probabilities - torch_probabilities).mean()
        < np.abs(original_probabilities - torch_probabilities).mean() / 5
    )


def test_numpy_gru_equals_torch_gru(tiny_tracker):
    import torch

    from estkit.models.context.layers import GruContext
    from estkit.models.context.runtime import NumpyGruRunner

    adapter, turn_counts = tiny_tracker.adapter, [5, 1, 9]
    layer = GruContext(adapter.recipe).requires_grad_(False)
    layer.load_state_dict({key: torch.tensor(value) for key, value in adapter.select_weights("context.").items()})
    inputs = np.random.default_rng(0).normal(size=(sum(turn_counts), layer.input_size)).astype(np.float32)
    expected = torch.cat([layer(dialogue[None])[0] for dialogue in torch.tensor(inputs).split(turn_counts)])
    logits, _ = NumpyGruRunner(adapter).compute_logits(inputs, turn_counts, [None] * 3)
    np.testing.assert_allclose(logits, expected, atol=1e-5)
