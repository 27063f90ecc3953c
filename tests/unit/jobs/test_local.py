import errno
import random
import sys
from dataclasses import dataclass, field
from unittest.mock import MagicMock

import pytest

from estkit import InputError
from estkit.io.prediction_files import read_label_rows
from estkit.jobs import ray_runner, shards
from estkit.jobs.local import predict_to_file
from estkit.types import Dialogue, Turn

DIALOGUES = [Dialogue(str(index), [Turn("customer", "call 13812345678")]) for index in range(3)]


@dataclass
class StubPredictor:
    fingerprint: str = "a"
    predicted_ids: list[str] = field(default_factory=list)

    def iter_batches(self, dialogues):
        return ([dialogue] for dialogue in dialogues)

    def predict_batch(self, dialogues):
        (dialogue,) = dialogues
        self.predicted_ids.append(dialogue.dialogue_id)
        return [[{"dialogue_id": dialogue.dialogue_id, "turn": 0, "text": dialogue.turns[0].text}]]

    def count_invalid_answers(self, rows):
        return len(rows)


def iter_until_exit(dialogues):
    yield from dialogues
    raise SystemExit


@pytest.mark.parametrize(
    ("fingerprint", "redact", "expected_ids"),
    [("a", False, ["2"]), ("b", False, ["0", "1", "2"]), ("a", True, ["0", "1", "2"])],
)
def test_shards_are_reused_only_with_same_settings(tmp_path, fingerprint, redact, expected_ids):
    output_path = tmp_path / "output.jsonl"
    with pytest.raises(SystemExit):
        predict_to_file(StubPredictor(), iter_until_exit(DIALOGUES[:2]), output_path)
    predictor = StubPredictor(fingerprint)
    predict_to_file(predictor, DIALOGUES, output_path, redact)
    assert predictor.predicted_ids == expected_ids
    assert [row["text"] for row in read_label_rows(output_path)] == ["call [num]" if redact else "call 13812345678"] * 3
    assert list(tmp_path.iterdir()) == [output_path]


def interrupt_job(output_path):
    """Complete the shards of `DIALOGUES` without writing the output, and return their paths."""
    with pytest.raises(SystemExit):
        predict_to_file(StubPredictor(), iter_until_exit(DIALOGUES), output_path)
    return sorted(output_path.parent.glob(".*.parts/*"))


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_resume_rebuilds_only_corrupt_shard(tmp_path, suffix):
    rng, output_path = random.Random(0), tmp_path / f"output{suffix}"
    predict_to_file(StubPredictor(), DIALOGUES, output_path)
    expected_content = output_path.read_bytes()
    for _ in range(10):
        for fault in ("truncation", "bit flip", "zeros", "duplication", "other shard"):
            shard_path, other_path = rng.sample(interrupt_job(output_path), 2)
            content = shard_path.read_bytes()
            index = rng.randrange(len(content))
            content_by_fault = {
                "truncation": content[:index],
                "bit flip": content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :],
                "zeros": bytes(len(content)),
                "duplication": content * 2,
                "other shard": other_path.read_bytes(),
            }
            shard_path.write_bytes(content_by_fault[fault])
            predict_to_file(predictor := StubPredictor(), DIALOGUES, output_path)
            assert (len(predictor.predicted_ids), output_path.read_bytes()) == (1, expected_content)


def test_shard_corrupted_during_job_is_not_written_to_output(tmp_path):
    def iter_and_corrupt():
        yield from DIALOGUES
        next(tmp_path.glob(".*.parts/*.shard")).write_bytes(b"")

    with pytest.raises(InputError, match="run the job again"):
        predict_to_file(StubPredictor(), iter_and_corrupt(), tmp_path / "output.csv")
    assert not (tmp_path / "output.csv").exists()


def test_second_job_on_same_output_is_rejected_and_first_completes(tmp_path):
    output_path = tmp_path / "output.jsonl"

    def iter_and_start_second_job():
        for dialogue in DIALOGUES:
            yield dialogue
            with pytest.raises(InputError, match="another job is writing this file"):
                predict_to_file(StubPredictor("b"), DIALOGUES[:1], output_path)

    predict_to_file(StubPredictor(), iter_and_start_second_job(), output_path)
    assert [row["dialogue_id"] for row in read_label_rows(output_path)] == ["0", "1", "2"]
    assert list(tmp_path.iterdir()) == [output_path]


def test_job_resumes_after_full_disk_and_counts_invalid_answers_of_all_shards(tmp_path, monkeypatch, caplog):
    output_path = tmp_path / "output.csv"
    with monkeypatch.context() as patch:
        patch.setattr(shards, "write_blocks", MagicMock(side_effect=OSError(errno.ENOSPC, "full")))
        with pytest.raises(OSError, match=r"No space left on device: .*output\.csv'"):
            predict_to_file(StubPredictor(), DIALOGUES, output_path)
    predict_to_file(predictor := StubPredictor(), DIALOGUES, output_path)
    assert predictor.predicted_ids == []
    assert caplog.messages == ["invalid language model answers, which give no label: 3"]


@pytest.mark.parametrize(("address", "expected_address"), [(None, "local"), ("", "local"), ("auto", "auto")])
def test_ray_starts_local_cluster_unless_address_is_set(tmp_path, monkeypatch, address, expected_address):
    ray = MagicMock(**{"is_initialized.return_value": False, "init.side_effect": SystemExit})
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setattr(ray_runner, "require_extra", lambda name: None)
    monkeypatch.setattr(ray_runner, "os", MagicMock(environ={} if address is None else {"RAY_ADDRESS": address}))
    with pytest.raises(SystemExit):
        ray_runner.predict_with_ray(StubPredictor, DIALOGUES, tmp_path / "output.csv")
    assert ray.init.call_args.kwargs["address"] == expected_address
