"""Options for files with nonstandard column names, speaker names or encodings."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from estkit.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """Overrides the detection of columns, roles and the encoding.

    Attributes:
        id_column: The column of the dialogue id.
        role_column: The column of the speaker.
        text_column: The column of the message text.
        customer_roles: Additional speaker names of the customer. Unknown speakers in their dialogues are agents.
        agent_roles: Additional speaker names of agents. A single unknown speaker in their dialogues is the customer.
        skip_roles: Additional speaker names whose messages are dropped.
        encoding: The text encoding. None detects it.
        drop_columns: The metadata columns to remove.
    """

    id_column: str | None = None
    role_column: str | None = None
    text_column: str | None = None
    customer_roles: Sequence[str] = ()
    agent_roles: Sequence[str] = ()
    skip_roles: Sequence[str] = ()
    encoding: str | None = None
    drop_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"unknown encoding {self.encoding!r}") from None
