import pytest
from helpers.samples import ROOT, write_jsonl

FIXTURE_DIRECTORY = ROOT / "tests" / "fixtures" / "privacy"
PERSONAL_DETAILS_BY_FILE = {
    "masking.txt": ["4477", "sean", "neill", "josé", "garcí"],
    "names.csv": ["Tom", "Brandt", "Birch", "Portland"],
    "pii.csv": ["John", "Smith", "High Street", "SW1A", "12345678", "josé", "garcí"],
}


@pytest.fixture
def generate_masked_outputs(run_cli, tiny_adapter_directory, tmp_path):
    """Return a function that runs each command that masks, and returns the concatenated outputs."""

    def generate_outputs(input_path):
        arguments, output_directory = [input_path, "--model", tiny_adapter_directory], tmp_path / "outputs"
        run_cli("report", *arguments, "-o", output_directory / "report.html", "--table", output_directory / "table.csv")
        run_cli("predict", *arguments, "--redact", "-o", output_directory / "rows.csv")
        run_cli("predict", *arguments, "--redact", "--review", 9, "-o", output_directory / "review.csv")
        stdout = run_cli("predict", *arguments, "--redact")
        return stdout + "".join(path.read_text("utf-8") for path in output_directory.iterdir())

    return generate_outputs


@pytest.mark.parametrize(("file_name", "details"), PERSONAL_DETAILS_BY_FILE.items())
def test_masked_outputs_contain_no_personal_details(generate_masked_outputs, file_name, details):
    output = generate_masked_outputs(FIXTURE_DIRECTORY / file_name)
    assert [detail for detail in details if detail in output] == []


def test_masked_outputs_use_dialogue_context(generate_masked_outputs, tmp_path):
    records = [
        {
            "subject": f"lamp for {name}",
            "turns": [{"role": "agent", "text": "Name?"}, {"role": "customer", "text": name}],
        }
        for name in ("mokoena", "wojcik") * 3
    ]
    output = generate_masked_outputs(write_jsonl(tmp_path / "input.jsonl", records))
    assert "lamp for [name]" in output
    assert "mokoena" not in output


def test_staff_and_shops_remain_distinct_in_masked_report(generate_masked_outputs):
    output = generate_masked_outputs(FIXTURE_DIRECTORY / "agents.csv")
    assert all(f"<th>{group}" in output for group in ("a#", "b#", "10000001<", "10000002<"))
    assert "corp.com" not in output


@pytest.mark.parametrize("flags", [[], ["--no-mask"]])
def test_customer_field_is_never_a_breakdown(run_cli, tiny_adapter_directory, tmp_path, flags):
    records = [
        {"customer_name": name, "address": f"{name} House", "turns": [{"role": "customer", "text": "hello"}]}
        for name in ("Mokoena", "Wojcik") * 3
    ]
    input_path, report_path = write_jsonl(tmp_path / "input.jsonl", records), tmp_path / "report.html"
    run_cli("report", input_path, "--model", tiny_adapter_directory, "-o", report_path, *flags)
    assert not any(f"<th>{group}" in report_path.read_text("utf-8") for group in ("Mokoena", "[name]", "[address]"))


@pytest.mark.parametrize("is_stored", [False, True])
def test_dropped_column_is_absent_from_report(run_cli, tiny_adapter_directory, tmp_path, is_stored):
    arguments = [FIXTURE_DIRECTORY / "pii.csv", "--model", tiny_adapter_directory]
    if is_stored:
        run_cli("predict", *arguments, "-o", tmp_path / "rows.csv")
        arguments = [tmp_path / "rows.csv"]
    table_path = tmp_path / "table.csv"
    arguments += ["-o", tmp_path / "report.html", "--table", table_path]
    assert "--drop-column" in run_cli("report", *arguments, "--drop-column", "order_nr", expect_error=True)
    assert not table_path.exists()
    run_cli("report", *arguments, "--drop-column", "Order_No")
    assert "customer_name" in table_path.read_text("utf-8")
    assert "AB-123456" not in table_path.read_text("utf-8") + (tmp_path / "report.html").read_text("utf-8")
