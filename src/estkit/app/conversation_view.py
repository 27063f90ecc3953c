"""Renders a labeled dialogue for the Dialogue and Live tabs."""

from collections.abc import Sequence

from estkit.reporting.outcomes import find_turning_point
from estkit.reporting.rendering import build_chat_messages, render_html
from estkit.types import Alert, Dialogue, Prediction


def render_conversation(
    dialogue: Dialogue,
    rows: Sequence[Prediction],
    language: str,
    risk: float | None = None,
    alerts: Sequence[Alert] = (),
) -> str:
    """Return the HTML of `dialogue` with its prediction `rows`, and any live forecast `risk` and `alerts`."""
    return render_html(
        "conversation.html.jinja",
        language,
        messages=build_chat_messages(dialogue, rows),
        rows=rows,
        turning_point=find_turning_point(rows),
        risk=risk,
        alerts=alerts,
    )
