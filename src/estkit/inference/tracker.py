"""`Tracker`: labels dialogues with an adapter, or zero-shot with a language model."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from estkit.dialogues import iter_agent_metadata
from estkit.errors import InputError
from estkit.inference.alerts import AlertRules
from estkit.inference.decoding import DialogueState, PredictionDecoder
from estkit.inference.session import Session
from estkit.models.artifact import DEFAULT_MODEL, MARKER_FILES, Adapter
from estkit.models.heads.base import HeadOutputs
from estkit.models.llm.answers import log_invalid_answers
from estkit.models.loading import Backend, load_model
from estkit.models.protocols import DialogueModel
from estkit.types import CUSTOMER, Dialogue, JsonValue, Prediction, Row
from estkit.utils.batching import iter_batches
from estkit.utils.filesystem import write_directory_atomically
from estkit.validation import iter_checking_unique_ids, parse_dialogue


class Tracker:
    """Labels dialogues, in batch or live. Create one with `from_pretrained` or `zero_shot`. It is thread-safe."""

    def __init__(
        self,
        model: DialogueModel[JsonValue],
        adapter: Adapter | None = None,
        rules: AlertRules | None = None,
        mask: bool = False,
    ) -> None:
        self.model, self.adapter, self.rules = model, adapter, rules or AlertRules()
        self._mask = mask

    @classmethod
    def from_pretrained(
        cls,
        name_or_dir: str | Path = DEFAULT_MODEL,
        *,
        revision: str | None = None,
        device: str = "auto",
        backend: Backend = "auto",
        threads: int | None = None,
        generate: bool = False,
        rules: AlertRules | None = None,
    ) -> Tracker:
        """Load an adapter.

        Args:
            name_or_dir: The name of a shipped model, an adapter directory, or a Hub repository id.
            revision: The Hub revision.
            device: "auto", "cpu", or a torch device such as "cuda".
            backend: "onnx" (int8, CPU only), "torch", or "auto" for ONNX Runtime on a CPU and torch elsewhere.
            threads: The number of ONNX Runtime threads. The default is one per core.
            generate: Make a generative adapter generate its answer, instead of scoring the candidate labels.
            rules: The alert thresholds.

        Returns:
            The tracker.

        Raises:
            ModelLoadError: The adapter, its base model or the device is unavailable or corrupt.
            InputError: The recipe or an argument is invalid.
            DependencyError: The model needs the extra `train`.
        """
        adapter = Adapter.load(name_or_dir, revision)
        return cls(load_model(adapter, device, backend, threads, generate), adapter, rules)

    @classmethod
    def zero_shot(
        cls,
        model: str,
        *,
        endpoint: str | None = None,
        device: str = "auto",
        generate: bool = False,
        mask: bool = True,
        rules: AlertRules | None = None,
    ) -> Tracker:
        """Prompt a causal language model, without an adapter.

        Args:
            model: A Hub id or a directory, or the model's name at `endpoint`.
            endpoint: The URL of an OpenAI-compatible API.
            device: The torch device of a local model.
            generate: Make a local model generate its answer, instead of scoring the candidate labels.
            mask: Mask personal details in the text that is sent to `endpoint`.
            rules: The alert thresholds.

        Returns:
            The tracker.

        Raises:
            ModelLoadError: The local model or the device is unavailable.
            InputError: `endpoint` is not an HTTP URL.
        """
        from estkit.models.llm.backends import create_backend
        from estkit.models.llm.prompted import PromptedModel

        backend = create_backend(model, endpoint=endpoint, generate=generate, mask=mask, device=device)
        return cls(PromptedModel(backend), rules=rules, mask=backend.mask)

    @property
    def fingerprint(self) -> str:
        """Identifies everything that determines the rows, except the dialogues."""
        return f"{self.model.digest} {self.rules}"

    def predict(self, dialogues: Iterable[Row | Dialogue] | Row) -> list[Prediction]:
        """Label each customer message.

        Args:
            dialogues: One dialogue or an iterable of them. Each has `turns`, and optionally `dialogue_id` and metadata.

        Returns:
            One row per customer message, in input order.

        Raises:
            InputError: A dialogue is invalid, or two have the same id.
        """
        if isinstance(dialogues, str | Path):
            raise InputError("predict takes dialogues, not a path; read the file with estkit.read(path)")
        records = [dialogues] if isinstance(dialogues, Mapping) else dialogues
        parsed_dialogues = (
            record if isinstance(record, Dialogue) else parse_dialogue(record, f"dialogue {number}", str(number))
            for number, record in enumerate(records, 1)
        )
        batches = self.iter_batches(iter_checking_unique_ids(parsed_dialogues))
        predictions = [row for batch in batches for rows in self.predict_batch(batch) for row in rows]
        log_invalid_answers(self.count_invalid_answers(predictions))
        return predictions

    def session(self, state: str | None = None, *, dialogue_id: str = "live") -> Session:
        """Start or resume a live conversation.

        Args:
            state: The result of `Session.to_json`, to resume from.
            dialogue_id: The id in the rows of a new conversation.

        Returns:
            The session.

        Raises:
            InputError: `state` is corrupt, or was saved with another adapter.
        """
        return Session(self.model, self.rules, dialogue_id, state, self._mask)

    def save_pretrained(self, output_directory: str | Path) -> None:
        """Copy the adapter's files.

        Args:
            output_directory: A new or empty directory, or one that contains an adapter.

        Raises:
            InputError: The directory contains other files, or the tracker is zero-shot.
        """
        with write_directory_atomically(Path(output_directory), *MARKER_FILES) as temporary_directory:
            for path in self._require_adapter().list_files():
                shutil.copyfile(path, temporary_directory / path.name)

    def push_to_hub(self, repo_id: str, *, private: bool = True, token: str | None = None) -> str:
        """Upload the adapter with its card.

        Args:
            repo_id: "namespace/name", or a name in the user's own namespace.
            private: Create a private repository, and refuse to upload to a public one.
            token: The Hub token. The default is the stored login.

        Returns:
            The repository's URL.

        Raises:
            RemoteError: The upload failed.
            InputError: The tracker is zero-shot, or its base model is a local directory.
        """
        from estkit.hub.upload import build_adapter_repo, resolve_repo_id

        return build_adapter_repo(self._require_adapter(), resolve_repo_id(repo_id, token)).upload(private, token)

    def iter_batches(self, dialogues: Iterable[Dialogue]) -> Iterator[list[Dialogue]]:
        """Group whole `dialogues` into batches of the model's preferred size."""
        return iter_batches(dialogues, self.model.batch_turn_count, lambda dialogue: len(dialogue.turns) or 1)

    def predict_batch(self, dialogues: Sequence[Dialogue]) -> list[list[Prediction]]:
        """Return the rows of each of `dialogues`, in one model call."""
        trimmed_dialogues = list(map(_drop_trailing_agent_turns, dialogues))
        return self.decode_batch(trimmed_dialogues, self.compute_outputs(trimmed_dialogues))

    def count_invalid_answers(self, rows: Sequence[Row]) -> int:
        """Count the empty labels in `rows`. Each is an invalid answer of a language model."""
        names = [name for name, head in self.model.heads.items() if not head.is_auxiliary]
        return sum(row.get(name, "") is None for name in names for row in rows)

    def compute_outputs(self, dialogues: Sequence[Dialogue]) -> HeadOutputs:
        """Return the head outputs for every turn of `dialogues`."""
        if self._mask:
            from estkit.text.redaction import mask_dialogue

            dialogues = list(map(mask_dialogue, dialogues))
        return self.model.run_dialogues([dialogue.turns for dialogue in dialogues], [None] * len(dialogues)).outputs

    def decode_batch(self, dialogues: Sequence[Dialogue], outputs: HeadOutputs) -> list[list[Prediction]]:
        """Convert the result of `compute_outputs(dialogues)` to the rows of each dialogue."""
        decoder, rows_by_dialogue = PredictionDecoder(self.model.heads, outputs, self.rules), []
        for dialogue in dialogues:
            state, rows = DialogueState(dialogue.dialogue_id), []
            for turn, agent_metadata in zip(dialogue.turns, iter_agent_metadata(dialogue.turns), strict=True):
                row = decoder.decode_next_turn(turn, state, dialogue.metadata | agent_metadata)
                if turn.role == CUSTOMER:
                    rows.append(row)
            rows_by_dialogue.append(rows)
        return rows_by_dialogue

    def _require_adapter(self) -> Adapter:
        if self.adapter is None:
            raise InputError("a zero-shot tracker has no adapter to save")
        return self.adapter


def _drop_trailing_agent_turns(dialogue: Dialogue) -> Dialogue:
    end = max((index + 1 for index, _ in dialogue.iter_customer_turns()), default=0)
    return Dialogue(dialogue.dialogue_id, dialogue.turns[:end], dialogue.metadata)
