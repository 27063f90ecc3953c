"""Renders the app's templates with their text in both languages. The browser displays the selected one."""

from functools import cache
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from estkit.labels import EMOTIONS
from estkit.reporting.rendering import translate_text
from estkit.utils.filesystem import read_json
from estkit.utils.formatting import format_score_with_interval

type Language = Literal["en", "zh"]

APP_DIRECTORY = Path(__file__).parent
DEFAULT_LANGUAGE: Language = "en"
LANGUAGE_CHOICES = [("English", "en"), ("中文", "zh")]


def translate_app_text(text: str, language: str) -> str:
    """Return the display form of `text`, an English phrase of the app or a label name, in `language`."""
    if translation := _load_chinese_translations().get(text):
        return translation if language == "zh" else text
    return translate_text(text, language)


def render_template(template_name: str, **context: object) -> str:
    """Render templates/`template_name`.html.jinja with the variables in `context`."""
    return _create_environment().get_template(f"{template_name}.html.jinja").render(context)


def _format_text_attributes(text: str, **values: object) -> Markup:
    """Return the attributes from which panel.js sets an element's text. `values` fill the placeholders of `text`."""
    translations = (translate_app_text(text, language).format(**values) for language in ("en", "zh"))
    return Markup('data-en="{}" data-zh="{}"').format(*translations)


@cache
def _load_chinese_translations() -> dict[str, str]:
    return dict(read_json(APP_DIRECTORY / "chinese.json"))


@cache
def _create_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(APP_DIRECTORY / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.globals |= {"localize": _format_text_attributes, "EMOTIONS": EMOTIONS}
    environment.filters |= {
        "format_percent": "{:.0%}".format,
        "format_score_with_interval": format_score_with_interval,
    }
    return environment
