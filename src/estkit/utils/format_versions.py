"""The current version of each stored format."""

from collections.abc import Mapping
from typing import Literal

from estkit.errors import InputError

type FormatName = Literal["adapter", "dataset", "live state", "scores"]

FORMAT_VERSIONS: dict[FormatName, int] = {"adapter": 2, "dataset": 1, "live state": 2, "scores": 1}


def check_format_version(format_name: FormatName, document: object, location: object) -> None:
    """Raise `InputError` at `location` if `document` has no `format_version`, or a newer one than is supported."""
    version = document.get("format_version") if isinstance(document, Mapping) else None
    if not isinstance(version, int):
        raise InputError(f"has no format_version, so it is not an estkit {format_name}", location=location)
    if version > FORMAT_VERSIONS[format_name]:
        raise InputError(
            f"{format_name} format {version} is newer than this estkit reads ({FORMAT_VERSIONS[format_name]}); "
            "upgrade estkit",
            location=location,
        )
