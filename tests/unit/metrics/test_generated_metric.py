import ast

from scripts.generate_metric import OUTPUT_DIRECTORY, render_modules


def test_generated_modules_are_up_to_date_and_imported():
    entry_module = (OUTPUT_DIRECTORY / "est_metric.py").read_text(encoding="utf-8")
    for file_name, code in render_modules().items():
        assert (OUTPUT_DIRECTORY / file_name).read_text(encoding="utf-8") == code, "run `make generated`"
        assert f"\nfrom .{file_name.removesuffix('.py')} import " in entry_module


def test_metric_modules_parse_as_python_3_11():
    paths = sorted(OUTPUT_DIRECTORY.glob("*.py"))
    assert paths
    assert all(ast.parse(path.read_text("utf-8"), feature_version=(3, 11)).body for path in paths)
