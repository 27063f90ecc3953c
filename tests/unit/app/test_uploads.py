import pytest

from estkit.app.uploads import Upload, consume_uploads, get_upload_directory
from estkit.errors import InputError


@pytest.fixture(autouse=True)
def upload_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "uploads"))
    return get_upload_directory()


def test_uploads_get_distinct_names_in_one_directory_and_are_deleted(upload_directory):
    for name in ("1", "2"):
        (upload_directory / name).write_text(name)
    uploads = [Upload(str(upload_directory / "1"), "a.csv"), Upload(str(upload_directory / "2"), "../a.csv")]
    with consume_uploads(uploads) as paths:
        assert [(path.name, path.read_text()) for path in paths] == [("a.csv", "1"), ("1-a.csv", "2")]
        assert paths[0].parent == paths[1].parent
    assert list(upload_directory.iterdir()) == []


def test_path_outside_upload_directory_is_rejected(tmp_path):
    (path := tmp_path / "other.csv").write_text("text")
    with pytest.raises(InputError, match="no file was uploaded"), consume_uploads([Upload(str(path), "a.csv")]):
        pass
    assert path.exists()
