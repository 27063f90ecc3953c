"""JSON encoding of rows and domain objects."""

import orjson

from estkit.types import Dialogue, Turn


def encode_json(value: object) -> bytes:
    """Encode `value` as compact UTF-8 JSON. Dialogues and turns take their stored form, unknown types `str`."""
    return orjson.dumps(value, default=_convert_unsupported_type, option=orjson.OPT_NON_STR_KEYS)


def _convert_unsupported_type(value: object) -> object:
    return value.to_dict() if isinstance(value, Dialogue | Turn) else str(value)
