"""A user's categories and phrase alerts, and the TOML file that defines them."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from estkit.errors import InputError
from estkit.inference.alerts import AlertRules
from estkit.reporting.terms import extract_terms, normalize_message
from estkit.types import Alert, Row

_BUILT_IN_ALERTS = ("insult", "negative_run", "risk")
_MIN_SHARED_WORDS = 2
_MIN_SHARED_FRACTION = 0.6
_LETTER_OR_DIGIT = r"[^\W_\u3400-\u9fff]"  # Excludes Han characters, which have no word boundaries.


class _Definition(msgspec.Struct, forbid_unknown_fields=True):
    phrases: list[str] = []
    examples: list[str] = []


class _Matcher:
    """Matches the messages that contain a phrase, or most content words of an example."""

    def __init__(self, table: object, location: str) -> None:
        try:
            definition = msgspec.convert(table, _Definition)
        except msgspec.ValidationError as error:
            raise InputError(f"{location} must have lists of strings `phrases` or `examples` ({error})") from None
        if not definition.phrases and not definition.examples:
            raise InputError(f"{location} has neither phrases nor examples")
        phrases = list(map(normalize_message, definition.phrases))
        self._example_words = [_extract_words(normalize_message(text)) for text in definition.examples]
        for text, content in zip(
            definition.phrases + definition.examples, [*phrases, *self._example_words], strict=True
        ):
            if not content:
                raise InputError(f"{location}: {text!r} has no word that can be matched")
        self._pattern = re.compile("|".join(map(_build_phrase_pattern, phrases)) or "(?!)")

    def matches_text(self, normalized_text: str) -> bool:
        if self._pattern.search(normalized_text):
            return True
        words = _extract_words(normalized_text) if self._example_words else set()
        return any(
            len(words & example) >= max(min(_MIN_SHARED_WORDS, len(example)), _MIN_SHARED_FRACTION * len(example))
            for example in self._example_words
        )


def _extract_words(normalized_text: str) -> set[str]:
    return {key for key in extract_terms(normalized_text) if " " not in key}


def _build_phrase_pattern(phrase: str) -> str:
    """Return a pattern that matches `phrase` as whole words, with an optional English inflection."""
    prefix = rf"(?<!{_LETTER_OR_DIGIT})" if re.match(_LETTER_OR_DIGIT, phrase) else ""
    suffix = rf"(?:e?s|ed|(?<=e)d|ing)?(?!{_LETTER_OR_DIGIT})" if re.match(_LETTER_OR_DIGIT, phrase[-1]) else ""
    return prefix + "[ -]".join(map(re.escape, re.split("[ -]", phrase))) + suffix


@dataclass(frozen=True)
class CustomRules(AlertRules):
    """`AlertRules` with categories and phrase alerts. Pass it to a `Tracker`, or in `ReportOptions`.

    Attributes:
        categories: By name, a mapping with the lists `phrases`, `examples` or both.
        alerts: The same for alerts. A customer message that matches one gets an alert with that name.

    Raises:
        InputError: A definition is empty or malformed, or an alert has the name of a built-in one.
    """

    categories: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    alerts: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if reserved_names := self._matchers["alerts"].keys() & _BUILT_IN_ALERTS:
            raise InputError(f"alerts.{min(reserved_names)} has the name of a built-in alert; rename it")

    @classmethod
    def from_toml(cls, path: str | Path, thresholds: AlertRules | None = None) -> Self:
        """Read a rules file.

        Args:
            path: A TOML file with the tables `[categories.NAME]` and `[alerts.NAME]`.
            thresholds: The thresholds of the built-in alerts. None uses the defaults.

        Raises:
            InputError: The file cannot be read, or is not valid.
        """
        try:
            tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})", location=path) from error
        except ValueError as error:
            raise InputError(f"not valid TOML in UTF-8 ({error})", location=path) from error
        if unknown_keys := tables.keys() - {"categories", "alerts"}:
            raise InputError(f"unknown key {min(unknown_keys)!r}; expected categories or alerts", location=path)
        values = {member.name: getattr(thresholds or AlertRules, member.name) for member in fields(AlertRules)}
        try:
            return cls(**values, **tables)
        except InputError as error:
            raise InputError(error.reason, location=path) from None

    def match_categories(self, messages: str | Iterable[str]) -> list[str]:
        """Return the names of the categories that match one of the customer's `messages`."""
        return self._match_names("categories", [messages] if isinstance(messages, str) else messages)

    def match_alerts(self, message: str) -> list[str]:
        """Return the names of the phrase alerts that match the customer's `message`."""
        return self._match_names("alerts", [message])

    def check_message(self, row: Row, recent_emotions: Sequence[tuple[int, str | None]]) -> list[Alert]:
        """Return the built-in alerts and the phrase alerts for the prediction `row`."""
        phrase_alerts = [Alert(rule=name, turns=[row["turn"]]) for name in self.match_alerts(row.get("text", ""))]
        return super().check_message(row, recent_emotions) + phrase_alerts

    def _match_names(self, section: str, messages: Iterable[str]) -> list[str]:
        matchers = self._matchers[section]
        texts = list(map(normalize_message, messages)) if matchers else []
        return [name for name, matcher in matchers.items() if any(map(matcher.matches_text, texts))]

    @cached_property
    def _matchers(self) -> dict[str, dict[str, _Matcher]]:
        matchers = {}
        for section, tables in (("categories", self.categories), ("alerts", self.alerts)):
            if not isinstance(tables, Mapping):
                raise InputError(f"{section} must be a table of named definitions, such as [{section}.refund]")
            matchers[section] = {name: _Matcher(table, f"{section}.{name}") for name, table in tables.items()}
        return matchers
