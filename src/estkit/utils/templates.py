"""Renders the Markdown templates of cards and documentation pages."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from estkit.utils.formatting import format_score, format_score_with_interval


def render_markdown(template_path: Path, **context: object) -> str:
    """Render the Jinja template `template_path` with the variables in `context`."""
    environment = Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "format_score": format_score,
        "format_score_with_interval": format_score_with_interval,
        "format_count": "{:,}".format,
    }
    return environment.from_string(template_path.read_text(encoding="utf-8")).render(context)
