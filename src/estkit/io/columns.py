"""Maps the column names of a message table to the canonical field names."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from estkit.io.column_names import (
    AUTHOR_COLUMNS,
    COLUMN_ALIASES,
    FALLBACK_ALIASES,
    LABEL_COLUMNS,
    MESSAGE_ID_COLUMNS,
    PARENT_ID_COLUMNS,
    normalize_column_name,
)
from estkit.io.errors import UnknownColumnError, format_names
from estkit.io.options import ReadOptions

OPTION_BY_FIELD = {"dialogue_id": "id_column", "role": "role_column", "text": "text_column"}


class ReplyColumns(NamedTuple):
    """The columns of a table whose messages are linked by replies instead of a dialogue id."""

    message_id: str
    parent_id: str
    author: str | None


class ColumnMapper:
    """Finds the id, role and text columns of a table."""

    def __init__(self, options: ReadOptions) -> None:
        self._custom_names = {field: getattr(options, option) for field, option in OPTION_BY_FIELD.items()}

    def find_columns(self, header: Sequence[str], field: str, use_fallbacks: bool = True) -> list[str]:
        """Return the columns of `header` that match `field`. The canonical name takes precedence over aliases."""
        aliases = [self._custom_names[field]] if self._custom_names[field] else COLUMN_ALIASES[field]
        normalized_aliases = list(map(normalize_column_name, aliases))
        matches = [name for name in header if normalize_column_name(name) in normalized_aliases]
        if not matches and use_fallbacks and not self._custom_names[field]:
            return list(filter(None, [find_first_column(header, FALLBACK_ALIASES[field])]))
        return [name for name in matches if normalize_column_name(name) == normalized_aliases[0]] or matches

    def find_reply_columns(self, header: Sequence[str]) -> ReplyColumns | None:
        """Return the reply links of `header`, unless it has a dialogue id. A message or author id is not one."""
        message_id, parent_id, author = (
            find_first_column(header, aliases) for aliases in (MESSAGE_ID_COLUMNS, PARENT_ID_COLUMNS, AUTHOR_COLUMNS)
        )
        id_columns = set(self.find_columns(header, "dialogue_id"))
        if message_id and parent_id and id_columns <= {message_id, parent_id, author}:
            return ReplyColumns(message_id, parent_id, author)
        return None

    def is_header(self, cells: Sequence[str]) -> bool:
        """Return whether `cells` match all three fields, or two, so that an error can name the third."""
        match_count = sum(bool(self.find_columns(cells, field)) for field in COLUMN_ALIASES)
        return match_count == 3 or (match_count == 2 and not any(mark in cells[0] for mark in ":："))

    def map_header(self, header: Sequence[str], location: str, has_thread_id: bool = False) -> list[str]:
        """Return the canonical name of each column in `header`.

        Args:
            header: The column names.
            location: The position of the table in the input, for error messages.
            has_thread_id: Whether reply links provide the dialogue id, so that no column does.

        Raises:
            UnknownColumnError: A required column is missing or ambiguous.
        """
        new_names = {name: f"input_{name}" for name in (*COLUMN_ALIASES, "turns")}
        for name in header:
            if label_name := LABEL_COLUMNS.get(normalize_column_name(name)):
                new_names[name] = label_name
        fields = [field for field in OPTION_BY_FIELD if field != "dialogue_id" or not has_thread_id]
        if not all(self.find_columns(header, field) for field in fields):
            raise self.create_error(header, location, fields)
        for field in fields:
            matches = self.find_columns(header, field)
            if len(matches) > 1:
                raise UnknownColumnError(
                    f"the {field} column is ambiguous: {' and '.join(matches)} match",
                    location=location,
                    options=(OPTION_BY_FIELD[field],),
                    columns=header,
                )
            new_names[matches[0]] = field
        return [new_names.get(name, name) for name in header]

    def create_error(
        self, header: Sequence[str], location: str, fields: Iterable[str] = OPTION_BY_FIELD
    ) -> UnknownColumnError:
        """Return the error for those of `fields` that have no column in `header`."""
        missing_fields = [field for field in fields if not self.find_columns(header, field)]
        expected_names = " or ".join(self._custom_names[field] or field for field in missing_fields)
        return UnknownColumnError(
            f"no {expected_names} column among {format_names(header)}",
            location=location,
            options=[OPTION_BY_FIELD[field] for field in missing_fields],
            columns=header,
        )


def find_first_column(header: Sequence[str], aliases: Iterable[str]) -> str | None:
    """Return the column of `header` that matches the earliest of `aliases`, or None."""
    name_by_key = {normalize_column_name(name): name for name in header}
    return next(filter(None, (name_by_key.get(normalize_column_name(alias)) for alias in aliases)), None)
