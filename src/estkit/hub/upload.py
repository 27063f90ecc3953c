"""Uploads one repository to the Hub."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from huggingface_hub import HfApi
from huggingface_hub.errors import RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id

from estkit.errors import EstError, InputError, RemoteError, summarize_exception
from estkit.hub.model_card import render_model_card
from estkit.models.artifact import ADAPTER_FILES, CARD_FILE, SCORES_FILE, Adapter

type RepoType = Literal["model", "dataset", "space"]

_AUTHENTICATION_HINT = "log in with `hf auth login`, using a token with write access to the namespace"
_HINT_BY_STATUS_CODE: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: _AUTHENTICATION_HINT,
    HTTPStatus.FORBIDDEN: _AUTHENTICATION_HINT,
    HTTPStatus.PAYMENT_REQUIRED: "the Hub requires a paid plan, for example for a Gradio Space",
}


@dataclass(frozen=True)
class HubRepo:
    """The content and settings of a Hub repository.

    Attributes:
        repo_id: "namespace/name".
        repo_type: The Hub's repository type.
        files: The source path or the text of each file, by its path in the repository.
        delete_patterns: Glob patterns of the remote files that an upload deletes, unless they are in `files`.
        space_sdk: The SDK of a Space.

    Raises:
        InputError: `repo_id` is invalid.
    """

    repo_id: str
    repo_type: RepoType
    files: Mapping[str, Path | str]
    delete_patterns: Sequence[str] = ()
    space_sdk: str | None = None

    def __post_init__(self) -> None:
        try:
            validate_repo_id(self.repo_id)
        except ValueError as error:
            raise InputError(
                f"invalid Hub repository id ({summarize_exception(error)})", location=self.repo_id
            ) from error

    def write_files(self, output_directory: Path) -> None:
        """Write `files` below `output_directory`."""
        for name, content in self.files.items():
            path = output_directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.read_bytes() if isinstance(content, Path) else content.encode())

    def check_visibility(self, private: bool, token: str | None = None) -> None:
        """Raise `RemoteError` if `private` is true and the repository is public, which `create_repo` ignores."""
        with _translate_hub_errors(self.repo_id), suppress(RepositoryNotFoundError):
            if private and not HfApi(token=token).repo_info(self.repo_id, repo_type=self.repo_type).private:
                raise RemoteError(
                    "exists and is public; make it private, or request a public upload", location=self.repo_id
                )

    def upload(self, private: bool, token: str | None = None) -> str:
        """Create the repository if it does not exist, and upload `files`.

        Args:
            private: Create a private repository, and reject an existing public one.
            token: The Hub token. None uses the stored login.

        Returns:
            The repository's URL.

        Raises:
            RemoteError: A request failed, or `private` is true and the repository is public.
        """
        api = HfApi(token=token)
        with _translate_hub_errors(self.repo_id), tempfile.TemporaryDirectory() as temporary_directory:
            url = api.create_repo(
                self.repo_id, repo_type=self.repo_type, private=private, space_sdk=self.space_sdk, exist_ok=True
            )
            self.check_visibility(private, token)
            self.write_files(Path(temporary_directory))
            api.upload_folder(
                repo_id=self.repo_id,
                repo_type=self.repo_type,
                folder_path=temporary_directory,
                delete_patterns=list(self.delete_patterns) or None,
                commit_message="Upload with estkit",
            )
        return str(url)


def build_adapter_repo(adapter: Adapter, repo_id: str, card_footer: str = "") -> HubRepo:
    """Assemble the model repository of an adapter.

    Args:
        adapter: The adapter. If it has stored scores, its card is rendered again for `repo_id`.
        repo_id: "namespace/name".
        card_footer: Markdown to append to the rendered card.

    Returns:
        The repository, not yet uploaded.

    Raises:
        InputError: `repo_id` is invalid, or the base model is a local directory.
    """
    if adapter.recipe.base and not adapter.recipe.revision:
        raise InputError("the base model is a local directory, which other users cannot load", location=adapter.folder)
    files: dict[str, Path | str] = {**adapter.list_files()}
    if SCORES_FILE in files:
        files[CARD_FILE] = render_model_card(adapter, repo_id) + card_footer
    return HubRepo(repo_id, "model", files, delete_patterns=[name for name in ADAPTER_FILES if name != CARD_FILE])


def resolve_repo_id(repo_id: str, token: str | None) -> str:
    """Return `repo_id`, prefixed with the user name of `token` if it has no namespace."""
    with _translate_hub_errors(repo_id):
        return repo_id if "/" in repo_id else HfApi(token=token).get_full_repo_name(repo_id)


@contextmanager
def _translate_hub_errors(repo_id: str) -> Iterator[None]:
    """Convert any exception of the Hub client to `RemoteError` at `repo_id`."""
    try:
        yield
    except EstError:
        raise
    except Exception as error:  # The Hub client also propagates the exceptions of its HTTP transport.
        reason = f"the upload failed ({summarize_exception(error)})"
        hint = _HINT_BY_STATUS_CODE.get(getattr(getattr(error, "response", None), "status_code", 0))
        raise RemoteError(f"{reason}; {hint}" if hint else reason, location=repo_id) from error
