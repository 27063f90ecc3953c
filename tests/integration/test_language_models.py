import json
from hashlib import sha256

import numpy as np
import pytest
from helpers.samples import ROOT, SAMPLE_DIALOGUE, get_probabilities, make_dialogues, write_jsonl
from helpers.tiny_models import create_tiny_language_model

from estkit import InputError, Tracker, score
from estkit.dialogues import iter_reference_rows
from estkit.labels import TASKS
from estkit.validation import parse_dialogue

MODEL_TYPE_BY_FAMILY = {
    "llama-2-7b": "llama",
    "llama-3-8b": "llama",
    "deepseek-7b": "llama",
    "qwen-7b": "qwen2",
    "glm-4-9b": "glm",
}


@pytest.fixture(scope="module")
def language_model_directory(tmp_path_factory):
    return str(create_tiny_language_model(tmp_path_factory.mktemp("language_model")))


@pytest.fixture
def train_generative_adapter(run_cli, language_model_directory, tmp_path):
    def run_training(dialogues=(), *flags, name="adapter", expect_error=False, **settings):
        recipe = {"method": "generative", "base": language_model_directory, "heads": list(TASKS)}
        recipe |= {"lora_targets": ["q_proj", "v_proj", "o_proj", "up_proj", "down_proj"], "epochs": 1, **settings}
        (tmp_path / "recipe.json").write_text(json.dumps(recipe))
        arguments = ["--recipe", tmp_path / "recipe.json", "-o", tmp_path / name, *flags]
        if dialogues:
            arguments += ["--data", write_jsonl(tmp_path / "train.jsonl", dialogues)]
        output = run_cli("train", *arguments, expect_error=expect_error)
        return output if expect_error else tmp_path / name

    return run_training


@pytest.mark.parametrize("family", MODEL_TYPE_BY_FAMILY)
def test_paper_recipe_trains_and_prefix_tree_equals_sequential_scoring(run_cli, tmp_path, family):
    import torch

    from estkit.models.llm.prefix_tree import Continuation, iter_prefix_trees

    base_directory = create_tiny_language_model(tmp_path / "base", MODEL_TYPE_BY_FAMILY[family])
    data_path = write_jsonl(tmp_path / "train.jsonl", make_dialogues(4))
    arguments = ["--recipe", ROOT / "recipes" / f"paper-{family}.json", "--base", base_directory, "--data", data_path]
    run_cli("train", *arguments, "--epochs", 1, "-o", tmp_path / "adapter")
    tracker = Tracker.from_pretrained(tmp_path / "adapter", device="cpu")
    zero_shot_rows = Tracker.zero_shot(str(base_directory)).predict(SAMPLE_DIALOGUE)
    assert (get_probabilities(tracker.predict(SAMPLE_DIALOGUE)) != get_probabilities(zero_shot_rows)).any()
    model = tracker.model.backend.model
    continuations = [Continuation([5, 6, 7], [8, 9]), Continuation([5, 6, 7], [8, 3, 4]), Continuation([5, 2], [7])]
    with torch.no_grad():
        expected_scores = [
            sum(log_probabilities[index, token_id] for index, token_id in enumerate(answer_ids, len(prompt_ids) - 1))
            for prompt_ids, answer_ids in continuations
            for log_probabilities in model(input_ids=torch.tensor([prompt_ids + answer_ids])).logits.log_softmax(-1)
        ]
        (tree,) = iter_prefix_trees(continuations)
        np.testing.assert_allclose(tree.compute_log_probabilities(model), expected_scores, atol=1e-4)


def test_generative_adapter_learns_for_scoring_and_generation(train_generative_adapter):
    texts = ("you idiots", "一群废物")
    dialogues = [{"turns": [{"role": "customer", "text": text, "emotion": "insult"}]} for text in texts]
    adapter_directory = train_generative_adapter(dialogues, epochs=80, learning_rate=0.01)
    for generate in (False, True):
        rows = Tracker.from_pretrained(adapter_directory, generate=generate).predict(dialogues)
        assert {(row["emotion"], row["satisfaction"]) for row in rows} == {("insult", "dissatisfied")}


def test_generative_training_continues_from_init_and_validates(train_generative_adapter, tmp_path):
    initial_directory = train_generative_adapter(make_dialogues(2), name="initial")
    validation_path = write_jsonl(tmp_path / "validation.jsonl", make_dialogues(2, seed=1))
    flags = ["--init", initial_directory, "--validation", validation_path]
    adapter_directory = train_generative_adapter(make_dialogues(2), *flags, learning_rate=1e-9)
    assert len(json.loads((adapter_directory / "scores.json").read_text())["validation_by_epoch"]) == 1
    initial_probabilities, final_probabilities = (
        get_probabilities(Tracker.from_pretrained(directory).predict(SAMPLE_DIALOGUE))
        for directory in (initial_directory, adapter_directory)
    )
    np.testing.assert_allclose(final_probabilities, initial_probabilities, atol=1e-3)


@pytest.mark.parametrize("heads", [["emotion", "strategy"], ["emotion", "forecast"], {"regression": ["arousal"]}])
def test_generative_recipe_rejects_unsupported_head(train_generative_adapter, heads):
    assert "cannot have a" in train_generative_adapter(expect_error=True, heads=heads)


def test_generative_recipe_without_data_is_zero_shot(train_generative_adapter, language_model_directory):
    rows = Tracker.from_pretrained(train_generative_adapter()).predict(SAMPLE_DIALOGUE)
    assert rows == Tracker.zero_shot(language_model_directory).predict(SAMPLE_DIALOGUE)


def test_version_1_state_of_generative_adapter_is_restored(train_generative_adapter):
    tracker = Tracker.from_pretrained(train_generative_adapter(make_dialogues(2)))
    session = tracker.session()
    emotion = session.add("customer", "how dare you")["emotion"]
    base_digest = sha256(repr((tracker.adapter.recipe.base, None, False)).encode()).hexdigest()
    version_1_digest = sha256((base_digest + tracker.adapter.version_1_digest).encode()).hexdigest()
    assert version_1_digest != tracker.model.digest
    document = {
        "format_version": 1,
        "adapter": version_1_digest,
        "rules": {},
        "progress": {"dialogue_id": "live", "turn": 1, "first_emotion": emotion, "recent": [[0, emotion]]},
        "context": [{"role": "customer", "text": "how dare you"}],
    }
    assert tracker.session(json.dumps(document)).add("customer", "hm") == session.add("customer", "hm")
    with pytest.raises(InputError, match="another adapter"):
        tracker.session(json.dumps(document | {"adapter": base_digest}))


def test_invalid_generated_answers_are_counted(language_model_directory):
    dialogues = [parse_dialogue(record, "sample", "1") for record in make_dialogues(1)]
    rows = Tracker.zero_shot(language_model_directory, generate=True).predict(dialogues)
    assert score(rows, iter_reference_rows(dialogues))["transition_invalid"] == len(rows)


def test_prompted_session_equals_batch(language_model_directory):
    tracker = Tracker.zero_shot(language_model_directory)
    turns = [turn for dialogue in make_dialogues(4) for turn in dialogue["turns"]]
    session, live_rows = tracker.session(), []
    for turn in turns:
        if "emotion" in (row := session.add(turn["role"], turn["text"])):
            live_rows.append(row)
    batch_rows = tracker.predict({"turns": turns})
    np.testing.assert_allclose(get_probabilities(live_rows), get_probabilities(batch_rows), atol=1e-3)


@pytest.mark.parametrize("mode", ["--zero-shot", "--judge"])
def test_device_flag_reaches_language_model(run_cli, language_model_directory, tmp_path, mode):
    input_path = write_jsonl(tmp_path / "input.jsonl", [SAMPLE_DIALOGUE])
    arguments = ["predict", input_path, mode, language_model_directory, "-o", tmp_path / "output.jsonl"]
    error = run_cli(*arguments, "--device", "nonexistent", expect_error=True)
    assert "cannot use the device 'nonexistent'" in error
    assert error.endswith("; set --device\n")
    run_cli(*arguments, "--device", "cpu")
    assert len((tmp_path / "output.jsonl").read_text(encoding="utf-8").splitlines()) == 2


def test_live_tab_continues_prompted_session(language_model_directory):
    from estkit.app.live_tab import LiveConversation

    tracker = Tracker.zero_shot(language_model_directory)
    conversation = LiveConversation(tracker)
    rows = list(map(conversation.append_turn, parse_dialogue(SAMPLE_DIALOGUE, "sample", "1").turns))
    expected_rows = tracker.predict(SAMPLE_DIALOGUE)
    np.testing.assert_allclose(get_probabilities(rows[::2]), get_probabilities(expected_rows), atol=1e-3)
