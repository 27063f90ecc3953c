"""Publishes the project as a set of cross-linked Hub repositories."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from estkit.data.layout import CONFIGS, get_data_file, list_dataset_files, read_manifest
from estkit.errors import InputError
from estkit.hub.repo_files import list_metric_files, list_space_files, load_shipped_adapters
from estkit.hub.upload import HubRepo, RepoType, build_adapter_repo
from estkit.models.artifact import CARD_FILE
from estkit.utils.filesystem import check_directory_replaceable
from estkit.utils.resources import get_resource_directory

_URL_PREFIX_BY_REPO_TYPE: dict[RepoType, str] = {"model": "", "dataset": "datasets/", "space": "spaces/"}
_METRIC_INDEX_HTML = (
    '<!doctype html><title>est_metric</title><p>The EST metric for evaluate. See <a href="README.md">README.md</a>.\n'
)


def publish_repos(
    namespace: str, dry_run_directory: Path | None, private: bool, dataset_directory: Path | None = None
) -> Iterator[str]:
    """Upload the dataset, the metric, the shipped adapters and the Space.

    Args:
        namespace: The Hub user or organization.
        dry_run_directory: If set, write each repository to a subdirectory of it instead of uploading.
        private: Create private repositories, and upload nothing if one of them exists and is public.
        dataset_directory: If set, publish only this built dataset.

    Yields:
        One line per completed repository: its URL, or in a dry run its directory and id.

    Raises:
        InputError: `namespace` is invalid, the dataset is not redistributable, or a dry-run subdirectory has files.
        RemoteError: A request failed, or `private` is true and a repository is public.
    """
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", namespace):
        raise InputError("not a valid Hub user or organization name", location=namespace)
    if dataset_directory:
        repos = [_build_dataset_repo(dataset_directory, f"{namespace}/{dataset_directory.resolve().name}")]
    else:
        repos = _build_project_repos(namespace)
    if dry_run_directory is not None:
        yield from _write_repos(repos, dry_run_directory)
        return
    for repo in repos:
        repo.check_visibility(private)
    for repo in repos:
        yield repo.upload(private)


def _write_repos(repos: Sequence[HubRepo], output_directory: Path) -> Iterator[str]:
    """Write each of `repos` to a subdirectory of `output_directory`, and yield a status line for it."""
    directories = [output_directory / repo.repo_id.partition("/")[2] for repo in repos]
    for directory in directories:
        check_directory_replaceable(directory)
    for repo, directory in zip(repos, directories, strict=True):
        repo.write_files(directory)
        yield f"{directory} would go to the {repo.repo_type} {repo.repo_id}"


def _build_project_repos(namespace: str) -> list[HubRepo]:
    """Return the repositories in upload order. The Gradio Space is last, because it may require a paid plan."""
    dataset_id, metric_id, space_id = (f"{namespace}/{name}" for name in ("est", "est_metric", "est-demo"))
    adapter_by_id = {f"{namespace}/est-{name}": adapter for name, adapter in load_shipped_adapters().items()}
    repo_type_by_id: dict[str, RepoType] = {dataset_id: "dataset", metric_id: "space", space_id: "space"}
    repo_type_by_id.update(dict.fromkeys(adapter_by_id, "model"))
    card_footer = _render_card_footer(repo_type_by_id)
    metric_card = _read_card(get_resource_directory("metric")).replace('load("est_metric"', f'load("{metric_id}"')
    metric_files: dict[str, Path | str] = {
        **list_metric_files(),
        CARD_FILE: metric_card + card_footer,
        "index.html": _METRIC_INDEX_HTML,
    }
    space_files = list_space_files() | {CARD_FILE: _read_card(get_resource_directory("space")) + card_footer}
    return [
        _build_dataset_repo(get_resource_directory("dataset"), dataset_id, card_footer),
        HubRepo(metric_id, "space", metric_files, space_sdk="static"),
        *(build_adapter_repo(adapter, repo_id, card_footer) for repo_id, adapter in adapter_by_id.items()),
        HubRepo(space_id, "space", space_files, delete_patterns=["estkit*/*"], space_sdk="gradio"),
    ]


def _render_card_footer(repo_type_by_id: Mapping[str, RepoType]) -> str:
    """Return a Markdown section that links to each repository."""
    links = "".join(
        f"- [{repo_id}](https://huggingface.co/{_URL_PREFIX_BY_REPO_TYPE[repo_type]}{repo_id})\n"
        for repo_id, repo_type in repo_type_by_id.items()
    )
    return f"\n## The other parts\n\n{links}"


def _build_dataset_repo(directory: Path, repo_id: str, card_footer: str = "") -> HubRepo:
    """Assemble the repository of the dataset in `directory`. Raise `InputError` if it is not redistributable."""
    for source in read_manifest(directory)["sources"]:
        if not source["redistributable"]:
            raise InputError(
                f"contains text from {source['name']}, which may not be redistributed ({source['terms']})",
                location=directory,
            )
    card = re.sub(r'load_dataset\("[^"]*"', f'load_dataset("{repo_id}"', _read_card(directory)) + card_footer
    files: dict[str, Path | str] = {**list_dataset_files(directory), CARD_FILE: card}
    return HubRepo(repo_id, "dataset", files, delete_patterns=[get_data_file(config, "*") for config in CONFIGS])


def _read_card(directory: Path) -> str:
    return (directory / CARD_FILE).read_text(encoding="utf-8")
