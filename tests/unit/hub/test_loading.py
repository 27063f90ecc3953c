def test_init_is_idempotent_and_preserves_modified_files(run_cli, tmp_path):
    run_cli("init", tmp_path)
    run_cli("init", tmp_path)
    modified_path = tmp_path / "est_metric" / "scorer.py"
    modified_path.write_text("modified")
    assert "scorer.py: does not match a file of this release" in run_cli("init", tmp_path, expect_error=True)
    assert modified_path.read_text() == "modified"
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))
