"""Renders the HTML templates of the report and the app, in English or Chinese, with autoescaping."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from estkit.labels import CHINESE_NAMES, EMOTIONS, POLARITIES
from estkit.types import AGENT, Dialogue, Prediction, Role
from estkit.utils.filesystem import read_json

TEMPLATE_DIRECTORY = Path(__file__).parent


@dataclass
class ChatMessage:
    """A turn as the chat template displays it.

    Attributes:
        turn_index: The index of the turn in the original dialogue.
        role: The speaker's role.
        text: The message.
        prediction: The prediction row of a customer turn.
        strategy: The predicted strategy of an agent turn that directly precedes a customer turn.
    """

    turn_index: int
    role: Role
    text: str
    prediction: Prediction | None
    strategy: str | None


def translate_text(text: str, language: str) -> str:
    """Return the display form of the label name or English phrase `text` in `language`, "en" or "zh"."""
    english_text = text.replace("_to_", " → ").replace("_", " ")
    return _load_chinese_translations().get(text, english_text) if language == "zh" else english_text


def render_html(template_name: str, language: str, **context: object) -> str:
    """Render the template `template_name` in `language`, with the variables in `context`."""
    return _create_environment(language).get_template(template_name).render(context)


def build_chat_messages(dialogue: Dialogue, rows: Sequence[Prediction]) -> list[ChatMessage]:
    """Join the turns of `dialogue` with its prediction `rows`."""
    row_by_turn = {row["turn"]: row for row in rows}
    strategy_by_turn = {row["turn"] - 1: row.get("agent_strategy") for row in rows}
    # A dialogue restored from a prediction file lacks its agent turns, so only the rows have the original indices.
    has_agent_turns = len(dialogue.turns) != len(rows)
    turn_indices = range(len(dialogue.turns)) if has_agent_turns else list(row_by_turn)
    return [
        ChatMessage(
            turn_index=index,
            role=turn.role,
            text=turn.text,
            prediction=row_by_turn.get(index),
            strategy=strategy_by_turn.get(index) if turn.role == AGENT else None,
        )
        for index, turn in zip(turn_indices, dialogue.turns, strict=True)
    ]


def _format_alert(rule: str, language: str) -> str:
    """Return the label of the alert `rule`. The name of a user's rule is not translated."""
    label = f"alert: {rule}"
    if label in _load_chinese_translations():
        return translate_text(label, language)
    return translate_text("alert: ", language) + rule


@cache
def _load_chinese_translations() -> dict[str, str]:
    return {**CHINESE_NAMES, **read_json(TEMPLATE_DIRECTORY / "chinese.json")}


@cache
def _create_environment(language: str) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.globals |= {
        "translate": partial(translate_text, language=language),
        "format_alert": partial(_format_alert, language=language),
        "language": language,
        "EMOTIONS": EMOTIONS,
        "POLARITIES": POLARITIES,
    }
    environment.filters |= {
        "format_percent": "{:.0%}".format,
        "format_precise_percent": "{:.1%}".format,
        "format_count": "{:,}".format,
    }
    return environment
