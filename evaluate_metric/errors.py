# Generated from estkit/errors.py by `make generated`. Edit that file.
"""The exceptions that estkit raises for conditions that a caller can correct."""

from collections.abc import Callable, Sequence


class EstError(ValueError):
    """Base class of all estkit errors.

    Attributes:
        reason: The cause, in one line.
        location: The file, line, dialogue or URL that the error refers to, if any.
        options: The Python keyword arguments that can correct the error. Each interface renders its own names.
    """

    def __init__(self, reason: str, *, location: object = None, options: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.reason = reason
        self.location = None if location is None else str(location)
        self.options = tuple(options)

    def format_message(self, format_option: Callable[[str], str] = "`{}`".format) -> str:
        """Return "location: reason; set option", with each option name rendered by `format_option`."""
        prefix = f"{self.location}: " if self.location else ""
        option_hint = f"; set {' or '.join(map(format_option, self.options))}" if self.options else ""
        return f"{prefix}{self.reason}{option_hint}"

    def __str__(self) -> str:
        return self.format_message()


class InputError(EstError):
    """A file, dialogue, recipe, saved state or argument is invalid."""


class LimitError(InputError):
    """An input or output exceeds a documented size limit."""


class ModelLoadError(EstError):
    """An adapter, base model or device is missing, corrupt or unsupported."""


class RemoteError(EstError):
    """A request to the Hub, a corpus host or a language model endpoint failed."""


class DependencyError(EstError):
    """An optional dependency or a packaged resource is not installed."""


def summarize_exception(error: BaseException) -> str:
    """Return the first line of the message of `error`, or its type name if the message is empty."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
