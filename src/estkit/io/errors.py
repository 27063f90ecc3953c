"""The input errors that list the values from which a user interface can offer a choice."""

from collections.abc import Iterable, Sequence

from estkit.errors import InputError

_MAX_LISTED_NAMES = 12
_MAX_NAME_CHARACTERS = 40


class UnknownSpeakerError(InputError):
    """The role of a speaker is unknown.

    Attributes:
        speakers: The speakers in order of first appearance, as `customer_roles` and `agent_roles` accept them.
        unknown_speakers: Those of `speakers` that have no role.
    """

    def __init__(
        self,
        reason: str,
        *,
        location: object = None,
        speakers: Iterable[str] = (),
        unknown_speakers: Iterable[str] = (),
    ) -> None:
        super().__init__(reason, location=location, options=("customer_roles", "agent_roles", "skip_roles"))
        self.speakers = list(speakers)
        self.unknown_speakers = list(unknown_speakers)


class UnknownColumnError(InputError):
    """The id, role or text column of a table is missing or ambiguous. `options` names the columns to choose.

    Attributes:
        columns: The column names of the table.
    """

    def __init__(
        self, reason: str, *, location: object = None, options: Sequence[str] = (), columns: Iterable[str] = ()
    ) -> None:
        super().__init__(reason, location=location, options=options)
        self.columns = list(columns)


def format_names(names: Sequence[str]) -> str:
    """Return `names` quoted and comma-separated, truncated to fit an error message."""
    listed_names = ", ".join(repr(name[:_MAX_NAME_CHARACTERS]) for name in names[:_MAX_LISTED_NAMES])
    return f"{listed_names}, ..." if len(names) > _MAX_LISTED_NAMES else listed_names
