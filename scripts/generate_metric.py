"""Copies the scorer and its dependencies into evaluate_metric/. Run `python -m scripts.generate_metric`."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
OUTPUT_DIRECTORY = ROOT / "evaluate_metric"
_METRIC_MODULES = ("alignment", "ambiguity", "classification", "cues", "resampling", "scorer")
_SOURCE_FILES = ("errors.py", "labels.py", *(f"metrics/{module}.py" for module in _METRIC_MODULES))


def render_modules() -> dict[str, str]:
    """Return the source code of each generated module by file name, with estkit imports made relative."""
    code_by_file_name = {}
    for source_file in _SOURCE_FILES:
        code = (ROOT / "src" / "estkit" / source_file).read_text(encoding="utf-8")
        header = f"# Generated from estkit/{source_file} by `make generated`. Edit that file.\n"
        code_by_file_name[Path(source_file).name] = header + re.sub(r"(?m)^from estkit(?:\.metrics)?\.", "from .", code)
    return code_by_file_name


def main() -> None:
    for file_name, code in render_modules().items():
        (OUTPUT_DIRECTORY / file_name).write_text(code, encoding="utf-8")


if __name__ == "__main__":
    main()
