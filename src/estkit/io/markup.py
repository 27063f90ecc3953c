"""Converts the HTML of a message body to plain text."""

import re
from html.parser import HTMLParser

_BLOCK_TAGS = frozenset(("p", "div", "li", "tr", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"))
_HIDDEN_TAGS = frozenset(("style", "script", "title"))


def convert_html_to_text(markup: str) -> str:
    """Return the visible text of `markup`, with one line per block. Lines of a block quote start with "> "."""
    extractor = _TextExtractor()
    extractor.feed(markup)
    extractor.close()
    return re.sub(r"\n{3,}", "\n\n", "".join(extractor.parts)).strip()


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_hidden = False
        self._quote_depth = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_hidden = tag in _HIDDEN_TAGS
        self._quote_depth += tag == "blockquote"
        if tag == "br" or (tag in _BLOCK_TAGS and not self._is_at_line_start):
            self.parts.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self._quote_depth = max(self._quote_depth - (tag == "blockquote"), 0)
        if (tag in _BLOCK_TAGS or tag == "td") and not self._is_at_line_start:
            self.parts.append(" " if tag == "td" else "\n")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden and (data.strip() or not self._is_at_line_start):
            if self._quote_depth:
                data = ("> " if self._is_at_line_start else "") + data.replace("\n", " ")
            self.parts.append(data)

    @property
    def _is_at_line_start(self) -> bool:
        return not self.parts or self.parts[-1].endswith("\n")
