import os

import pytest
from helpers.samples import SAMPLE_DIALOGUE

from estkit import Tracker
from estkit.models.onnx import integrity


@pytest.mark.parametrize("max_hashed_bytes", [0, 1 << 30])
@pytest.mark.parametrize("fault", ["deletion", "truncation", "bit flip"])
def test_corrupt_cache_file_is_rebuilt(tiny_adapter_directory, tmp_path, monkeypatch, fault, max_hashed_bytes):
    def predict_sample():
        return Tracker.from_pretrained(tiny_adapter_directory, backend="onnx").predict(SAMPLE_DIALOGUE)

    monkeypatch.setenv("ESTKIT_CACHE", str(tmp_path))
    monkeypatch.setattr(integrity, "_MAX_ALWAYS_HASHED_BYTES", max_hashed_bytes)
    expected_rows, paths = predict_sample(), sorted(tmp_path.glob("onnx/*/*"))
    assert len(paths) >= 4
    for path in paths:
        content = path.read_bytes()
        path.unlink()
        if fault != "deletion":
            path.write_bytes(content[:-1] + (bytes([content[-1] ^ 1]) if fault == "bit flip" else b""))
        assert predict_sample() == expected_rows
        assert path.name == integrity.MANIFEST_FILE or path.read_bytes() == content


def test_copied_cache_entry_is_valid(tmp_path, monkeypatch):
    monkeypatch.setattr(integrity, "_MAX_ALWAYS_HASHED_BYTES", 0)
    (tmp_path / "weights").write_bytes(b"content")
    integrity.write_manifest(tmp_path)
    os.utime(tmp_path / "weights", (0, 0))
    assert integrity.verify_directory(tmp_path)
