"""The reader's input fixtures, and a compact form of its results."""

from pathlib import Path

from estkit import read

INPUT_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "inputs"


def read_turns(path, **options):
    """Return for each dialogue in `path` its turns as "C text" for the customer or "A text" for an agent."""
    return [[f"{turn['role'][0].upper()} {turn['text']}" for turn in item["turns"]] for item in read(path, **options)]


def write_input(directory, name, content):
    """Write `content`, which is bytes or text, to `directory / name`, and return the path."""
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
