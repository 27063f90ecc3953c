"""The estkit dialogue format, whose id may be under any of the common id keys."""

from estkit.io.vendors.builders import ID_KEYS
from estkit.types import Record


def convert_transcript(record: Record) -> Record:
    """Rename the id key to `dialogue_id`, and keep all other fields, including nested ones."""
    id_key = next((key for key in ID_KEYS if key in record), "dialogue_id")
    return {"dialogue_id" if key == id_key else key: value for key, value in record.items()}
