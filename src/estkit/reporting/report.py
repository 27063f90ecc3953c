"""Writes the report: a self-contained HTML page, and optionally a JSON summary and a table of the dialogues."""

from collections.abc import Iterable
from pathlib import Path

from estkit.errors import InputError
from estkit.inference.tracker import Tracker
from estkit.io.writers import check_output_path
from estkit.reporting.analysis import compute_findings
from estkit.reporting.findings import UNASSIGNED, Findings
from estkit.reporting.options import ReportOptions
from estkit.reporting.rendering import render_html
from estkit.types import Dialogue, LabeledDialogue
from estkit.utils.filesystem import write_file_atomically, write_json


def check_report_paths(output_path: Path, table_path: Path | None, summary_path: Path | None = None) -> None:
    """Raise `InputError` if the path of the page, the table or the summary has the wrong suffix or is a directory."""
    for name, path, suffixes in (("report", output_path, (".html", ".htm")), ("summary", summary_path, (".json",))):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"the {name} must end in {suffixes[0]}", location=path)
        if path and path.is_dir():
            raise InputError("is a directory", location=path)
    if table_path:
        check_output_path(table_path)


def render_report(findings: Findings, language: str = "en") -> str:
    """Render findings as a self-contained HTML page.

    Args:
        findings: The result of `compute_findings`.
        language: "en" or "zh".
    """
    return render_html("report.html.jinja", language, findings=findings, UNASSIGNED=UNASSIGNED)


def write_report(
    dialogues: Iterable[Dialogue | LabeledDialogue],
    output_path: Path,
    table_path: Path | None = None,
    language: str = "en",
    mask: bool = True,
    *,
    tracker: Tracker | None = None,
    options: ReportOptions | None = None,
    summary_path: Path | None = None,
) -> Findings:
    """Compute the findings and write them. See `compute_findings` for the parameters that are not listed.

    Args:
        output_path: The path of the HTML page.
        language: The language of the page, "en" or "zh".
        summary_path: If set, the path of a JSON file with the findings.

    Raises:
        InputError: A path has an unsupported suffix, or `compute_findings` raises it.
    """
    check_report_paths(output_path, table_path, summary_path)
    findings = compute_findings(dialogues, tracker, options, mask=mask, table_path=table_path)
    with write_file_atomically(output_path) as temporary_path:
        temporary_path.write_text(render_report(findings, language), encoding="utf-8")
    if summary_path:
        write_json(summary_path, findings.to_dict())
    return findings
