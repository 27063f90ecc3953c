"""The interface of a language model backend, and the function that selects one."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from estkit.models.llm.prompts import Question
from estkit.utils.optional_dependencies import require_extra


class LanguageModelBackend(Protocol):
    """Answers multiple-choice questions with a language model."""

    digest: str
    """A hash of the model and of the settings that affect its answers."""
    version_1_digest: str
    """The hash by which live state of format version 1 identifies this backend."""
    mask: bool
    """Whether callers must mask the personal details in a dialogue before they build its prompts."""

    def sanitize_text(self, text: str) -> str:
        """Return the form of the message `text` that a prompt may contain."""

    def answer_questions(self, questions: Sequence[Question]) -> list[np.ndarray]:
        """Return each question's probabilities over its candidates, which are all zero for an invalid answer."""


def create_backend(
    model: str, *, endpoint: str | None = None, generate: bool = False, mask: bool = True, device: str = "auto"
) -> LanguageModelBackend:
    """Create the backend of a language model without an adapter.

    Args:
        model: A Hub id or a directory, or the model's name at `endpoint`.
        endpoint: The URL of an OpenAI-compatible API. None loads the model in this process.
        generate: Make a local model generate its answer, instead of scoring the candidates.
        mask: Mask personal details in the text that is sent to `endpoint`.
        device: The torch device of a local model, or "auto".

    Returns:
        The backend.

    Raises:
        InputError: `endpoint` is not an HTTP URL.
        ModelLoadError: The local model or the device is unavailable.
        DependencyError: A local model needs the extra `train`.
    """
    if endpoint:
        from estkit.models.llm.endpoint import EndpointBackend

        return EndpointBackend(endpoint, model, mask)
    require_extra("train")
    from estkit.models.llm.local import LocalBackend

    return LocalBackend(model, device=device, generate=generate)
