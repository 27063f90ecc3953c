"""Counts what a read skips or infers, and logs one line per kind."""

import logging
from collections import Counter

_logger = logging.getLogger(__name__)


class ReadSummary:
    """Event counts by description, with the location of each first occurrence."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._first_locations: dict[str, object] = {}

    def add_count(self, description: str, location: object, count: int = 1) -> None:
        """Add `count` events. `description` is a plural noun phrase, such as "skipped rows without a speaker"."""
        if count:
            self._counts[description] += count
            self._first_locations.setdefault(description, location)

    def log_counts(self) -> None:
        """Log each count at level INFO."""
        for description, count in self._counts.items():
            _logger.info("%s: %d (first: %s)", description, count, self._first_locations[description])
