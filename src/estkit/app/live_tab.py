"""The Live tab. The browser sends the whole conversation, and the server labels the messages that it has not cached."""

from typing import Literal

from msgspec import Struct

from estkit.app.conversation_view import render_conversation
from estkit.app.error_messages import localize_error
from estkit.app.expiring_store import ExpiringStore
from estkit.app.localization import Language
from estkit.app.panels import create_panel
from estkit.errors import InputError, LimitError
from estkit.inference.tracker import Tracker
from estkit.types import CUSTOMER, Alert, Dialogue, Prediction, Record, Turn

MAX_TURNS = 1000
_MAX_CHARACTERS = 1_000_000
_MAX_CACHED_CONVERSATIONS = 200


class LiveConversation:
    """The messages of one live conversation, with their predictions and the latest alert of each rule."""

    def __init__(self, tracker: Tracker) -> None:
        self.turns: list[Turn] = []
        self._session = tracker.session()
        self._rows: list[Prediction] = []
        self._alert_by_rule: dict[str, Alert] = {}

    def append_turn(self, turn: Turn) -> Prediction:
        """Label `turn`, and return its row. Raise `LimitError` if it or the conversation is too long."""
        character_count = sum(len(previous_turn.text) for previous_turn in self.turns)
        if len(self.turns) >= MAX_TURNS or character_count >= _MAX_CHARACTERS:
            raise LimitError(f"the live conversation has {MAX_TURNS:,} messages or {_MAX_CHARACTERS:,} characters")
        row = self._session.add(turn.role, turn.text)
        self.turns.append(turn)
        if turn.role == CUSTOMER:
            self._rows.append(row)
        # A customer row has the risk alert that preceded the message, but the tab displays the current one.
        self._alert_by_rule |= {alert["rule"]: alert for alert in row["alerts"] if alert["rule"] != "risk"}
        return row

    def render_html(self, language: str) -> str:
        """Return the HTML of the messages, the forecast and the alerts."""
        risk = self._session.risk
        alerts = [*self._alert_by_rule.values(), *self._session.rules.check_forecast(risk, len(self.turns) - 1)]
        return render_conversation(Dialogue("live", self.turns), self._rows, language, risk, alerts)


class _Message(Struct):
    role: Literal["customer", "agent"]
    text: str


class _SyncRequest(Struct):
    conversation_id: str
    messages: list[_Message]
    language: Language


def build_tab(tracker: Tracker) -> None:
    """Add the tab's panel to the current Gradio context."""
    conversations = ExpiringStore[LiveConversation](_MAX_CACHED_CONVERSATIONS, lambda _: 1)

    def sync_conversation(request: _SyncRequest) -> Record:
        turns = [Turn(message.role, message.text) for message in request.messages]
        # Removing the entry gives this request exclusive access. A concurrent request replays the messages.
        conversation = conversations.pop_value(request.conversation_id)
        if conversation is None or conversation.turns != turns[: len(conversation.turns)]:
            conversation = LiveConversation(tracker)
        rejection = None
        try:
            for turn in turns[len(conversation.turns) :]:
                conversation.append_turn(turn)
        except InputError as error:
            rejection = localize_error(error)
        html, accepted_count = conversation.render_html(request.language), len(conversation.turns)
        if accepted_count:
            conversations.set_value(request.conversation_id, conversation)
        return {"html": html, "accepted_count": accepted_count, "rejection": rejection}

    create_panel("live_tab", [sync_conversation])
