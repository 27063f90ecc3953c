"""Live tracking: one conversation, labeled message by message."""

import json

import msgspec

from estkit.errors import EstError, InputError, summarize_exception
from estkit.inference.alerts import AlertRules
from estkit.inference.decoding import DialogueState, PredictionDecoder
from estkit.models.protocols import DialogueModel
from estkit.types import JsonValue, Prediction
from estkit.utils.format_versions import FORMAT_VERSIONS, check_format_version
from estkit.validation import parse_turn


class SavedSession(msgspec.Struct, forbid_unknown_fields=True):
    """The stored form of a session."""

    format_version: int
    adapter: str
    rules: AlertRules
    progress: DialogueState
    context: JsonValue


class Session:
    """A live conversation, created by `Tracker.session`. Its rows equal those of `Tracker.predict`."""

    def __init__(
        self,
        model: DialogueModel[JsonValue],
        rules: AlertRules,
        dialogue_id: str,
        saved_state: str | None,
        mask: bool = False,
    ) -> None:
        self._model, self.rules = model, rules
        self._masker = None
        if mask:
            from estkit.text.redaction import DialogueMasker

            self._masker = DialogueMasker()
        self._dialogue_state, self._model_state = DialogueState(str(dialogue_id)), None
        if saved_state is not None:
            self._restore_state(saved_state)

    @property
    def risk(self) -> float | None:
        """The probability that the customer's next message is negative."""
        return self._dialogue_state.risk

    def add(self, role: str, text: str, **metadata: object) -> Prediction:
        """Add the next message.

        Args:
            role: "customer", "agent", or another known speaker name.
            text: The message.
            **metadata: Fields to copy to a customer message's row.

        Returns:
            A customer message's prediction row, or an agent message's `strategy`, `risk` and `alerts`.

        Raises:
            InputError: `role` is unknown, or `text` is too long.
        """
        turn = parse_turn({**metadata, "role": role, "text": text}, f"turn {self._dialogue_state.turn}")
        input_turn = self._masker.mask_next_turn(turn) if self._masker else turn
        outputs, (self._model_state,) = self._model.run_dialogues([[input_turn]], [self._model_state])
        decoder = PredictionDecoder(self._model.heads, outputs, self.rules)
        return decoder.decode_next_turn(turn, self._dialogue_state, {})

    def to_json(self) -> str:
        """Return the state as JSON. `Tracker.session(state)` resumes from it, in any process with the same adapter.

        Raises:
            InputError: The model is a prompted language model, whose state is the text of the messages.
        """
        model_state = self._model.export_state(self._model_state)
        saved_session = SavedSession(
            FORMAT_VERSIONS["live state"], self._model.digest, self.rules, self._dialogue_state, model_state
        )
        return json.dumps(msgspec.to_builtins(saved_session))

    def _restore_state(self, saved_state: str) -> None:
        try:
            document = json.loads(saved_state)
            check_format_version("live state", document, "the saved state")
            saved_session = msgspec.convert(document, SavedSession)
            self._model_state = self._model.restore_state(saved_session.adapter, saved_session.context)
        except EstError:
            raise
        except (TypeError, ValueError, msgspec.ValidationError) as error:
            raise InputError(f"the saved state is not from Session.to_json ({summarize_exception(error)})") from error
        self.rules, self._dialogue_state = saved_session.rules, saved_session.progress
