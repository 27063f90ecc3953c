"""The options of `compute_findings`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

from estkit.errors import InputError
from estkit.reporting.rules import CustomRules

_CONDITION = re.compile(r"(?s)\s*([^=]*?[^=\s])\s*(!?=)\s*(.*?)\s*")


class Condition(NamedTuple):
    """A parsed item of `ReportOptions.where`. `operator` is "=" or "!="."""

    field: str
    operator: str
    value: str


@dataclass(frozen=True)
class ReportOptions:
    """Selects the dialogues of a report, and how they are grouped.

    Attributes:
        since: The first day to include, as a `datetime.date`.
        until: The last day to include.
        where: Conditions on metadata, "FIELD=VALUE" or "FIELD!=VALUE", in any letter case. Several values of one field
            are alternatives, and all other conditions must hold.
        date_column: The metadata field that dates a dialogue. None selects one.
        period: The number of days in each of the two compared periods. None selects it by volume.
        rules: The categories and phrase alerts.

    Raises:
        InputError: A value is out of range, or a condition is malformed.
    """

    since: date | None = None
    until: date | None = None
    where: Sequence[str] = ()
    date_column: str | None = None
    period: int | None = None
    rules: CustomRules = field(default_factory=CustomRules)

    def __post_init__(self) -> None:
        for name, value in (("since", self.since), ("until", self.until)):
            if value is not None and type(value) is not date:
                raise InputError(f"{name} must be a datetime.date, got {value!r}")
        if self.since and self.until and self.since > self.until:
            raise InputError(f"since={self.since} is after until={self.until}")
        if self.period is not None and not (isinstance(self.period, int) and self.period >= 1):
            raise InputError(f"period must be an integer >= 1, got {self.period!r}")
        _ = self.conditions

    @cached_property
    def conditions(self) -> list[Condition]:
        """The parsed items of `where`."""
        conditions = []
        for text in [self.where] if isinstance(self.where, str) else self.where:
            if not (match := _CONDITION.fullmatch(text)):
                raise InputError(f"a condition must be FIELD=VALUE or FIELD!=VALUE, got {text!r}", options=("where",))
            conditions.append(Condition(*match.groups()))
        return conditions
