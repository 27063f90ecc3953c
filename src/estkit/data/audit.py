"""Dataset statistics: split sizes, class counts, inconsistent labels, and leakage between splits."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from estkit.data.corpora.registry import CORPUS_LABELS
from estkit.data.layout import AuditSummary, IssueSummary
from estkit.dialogues import derive_reference_labels, iter_reference_rows
from estkit.labels import TASKS
from estkit.types import SPLITS, Dialogue

_MAX_EXAMPLES = 10
_LABELS_BY_TASK: Mapping[str, Sequence[str]] = {**TASKS, **CORPUS_LABELS}


class DatasetAudit:
    """Accumulates the statistics of a stream of dialogues."""

    def __init__(self) -> None:
        self._split_sizes: dict[str, Counter[str]] = defaultdict(Counter)
        self._class_counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        self._disagreements: list[str] = []

    def add_dialogue(self, dialogue: Dialogue, split: str) -> None:
        """Count `dialogue` under `split`, and record any label that differs from the one its emotions imply."""
        derived_labels = derive_reference_labels(dialogue)
        self._split_sizes[split]["dialogues"] += 1
        for row in iter_reference_rows([dialogue]):
            self._split_sizes[split]["messages"] += 1
            for task in _LABELS_BY_TASK:
                if task in row:
                    self._class_counts[task][split].update(row[task] if isinstance(row[task], list) else [row[task]])
            for task, label in derived_labels.get(row["turn"], {}).items():
                if row[task] != label:
                    location = f"{row['dialogue_id']} turn {row['turn']}"
                    self._disagreements.append(f"{location}: {row[task]}, but the emotions imply {label}")

    def build_summary(self, dialogue_ids: Sequence[str], group_ids: np.ndarray, splits: Sequence[str]) -> AuditSummary:
        """Return the statistics. The three arguments have one entry per dialogue, as for `assign_splits`."""
        leakage_errors = [
            f"{dialogue_ids[index]} ({splits[index]}) is similar to {dialogue_ids[root]} ({splits[root]})"
            for index, root in enumerate(group_ids.tolist())
            if splits[index] != splits[root]
        ]
        nonempty_splits = [split for split in SPLITS if split in self._split_sizes]
        return {
            "splits": {
                split: {unit: self._split_sizes[split][unit] for unit in ("dialogues", "messages")}
                for split in nonempty_splits
            },
            "classes": {
                task: {label: [counts[split][label] for split in nonempty_splits] for label in _LABELS_BY_TASK[task]}
                for task, counts in self._class_counts.items()
            },
            "disagreements": _summarize_issues(self._disagreements),
            "leaks": _summarize_issues(leakage_errors),
        }


def format_audit(manifest: AuditSummary) -> str:
    """Return the statistics in `manifest` as plain text."""
    lines = [
        f"{split}: {size['dialogues']:,} dialogues, {size['messages']:,} customer messages"
        for split, size in manifest["splits"].items()
    ]
    for task, counts_by_label in manifest["classes"].items():
        lines.append(f"\n{task} ({' / '.join(manifest['splits'])})")
        lines += [f"  {label}: {' / '.join(map('{:,}'.format, counts))}" for label, counts in counts_by_label.items()]
    for heading, summary in (
        ("input labels that disagree with the emotions (stored unchanged)", manifest["disagreements"]),
        ("dialogues with a near-duplicate in another split", manifest["leaks"]),
    ):
        lines += [f"\n{heading}: {summary['count']:,}", *(f"  {example}" for example in summary["examples"])]
    return "\n".join(lines)


def _summarize_issues(descriptions: list[str]) -> IssueSummary:
    return {"count": len(descriptions), "examples": descriptions[:_MAX_EXAMPLES]}
