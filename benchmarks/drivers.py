"""Measures the report's changes and topics. Reference labels stand in for predictions, so no model runs."""

import csv
import io
import resource
import time
import tomllib
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from random import Random
from statistics import fmean
from unittest.mock import patch

from benchmarks.harness import print_row
from estkit import CustomRules, compute_findings, render_report
from estkit.data.corpora.download import get_remote_file
from estkit.data.sources import SourceLoader
from estkit.dialogues import derive_reference_labels
from estkit.labels import POLARITY_BY_EMOTION
from estkit.reporting.findings import Change
from estkit.reporting.terms import extract_terms, normalize_message
from estkit.reporting.topics import TopicModel, Vocabulary
from estkit.text.redaction import mask_dialogue
from estkit.types import Dialogue, LabeledDialogue

SOURCES_BY_LANGUAGE = {"en": ("airlines:train", "sprint:train"), "zh": ("stc3:train", "jddc:train")}
FIRST_SEED_BY_SPLIT = {"development": 100, "test": 0}
FIRST_DAY = date(2026, 3, 2)
PLANTED_FRACTION = 0.03
AGENT_COUNT = 20
CATEGORY_EXAMPLE_COUNT = 5
SCALE_DIALOGUE_COUNT = 100_000
VALENCE_BY_POLARITY = {"negative": -1.0, "neutral": 0.0, "positive": 1.0}


def label_dialogue(dialogue: Dialogue) -> LabeledDialogue:
    """Return `dialogue` with its reference labels as prediction rows."""
    return dialogue, [
        {"dialogue_id": dialogue.dialogue_id, "turn": index, "text": dialogue.turns[index].text, **labels}
        | {"confidence": 1.0, "valence": VALENCE_BY_POLARITY[POLARITY_BY_EMOTION[labels["emotion"]]], "alerts": []}
        for index, labels in derive_reference_labels(dialogue).items()
    ]


def iter_dated_dialogues(dialogues: Sequence[Dialogue], count: int, day_count: int, rng: Random) -> Iterator[Dialogue]:
    """Yield `count` of `dialogues`, cyclically, each with a random date and agent, and its corpus as the queue."""
    for index in range(count):
        dialogue = dialogues[index % len(dialogues)]
        metadata = {
            "created_at": str(FIRST_DAY + timedelta(rng.randrange(day_count))),
            "agent": f"A{rng.randrange(AGENT_COUNT)}",
            "queue": dialogue.dialogue_id.partition("-")[0],
        }
        yield replace(dialogue, dialogue_id=f"d{index}", metadata=metadata)


def plant_problem(dialogues: list[Dialogue], problem: dict[str, list[str]], rng: Random) -> set[str]:
    """Append a wording of `problem` to the first customer message in 3% of the last week. Return those ids."""
    last_day = date.fromisoformat(max(dialogue.metadata["created_at"] for dialogue in dialogues))
    week = [dialogue for dialogue in dialogues if dialogue.metadata["created_at"] > str(last_day - timedelta(7))]
    planted_dialogues = rng.sample(week, round(PLANTED_FRACTION * len(week)))
    for dialogue in planted_dialogues:
        index, turn = next(dialogue.iter_customer_turns())
        sentence = rng.choice(problem["templates"]).format(rng.choice(problem["subjects"]))
        dialogue.turns = list(dialogue.turns)
        dialogue.turns[index] = replace(turn, text=f"{turn.text}. {sentence}")
    return {dialogue.dialogue_id for dialogue in planted_dialogues}


def is_planted_change(change: Change, planted_ids: set[str], problem: dict[str, list[str]]) -> bool:
    """Return whether most examples of `change` are planted, and one of its phrases is in the problem's wording."""
    wording = " ".join(template.format(subject) for template in problem["templates"] for subject in problem["subjects"])
    planted_count = sum(example.dialogue_id in planted_ids for example in change.examples)
    return 2 * planted_count > len(change.examples) and any(phrase in wording.lower() for phrase in change.phrases)


@patch("estkit.reporting.terms.normalize_message", cache(normalize_message))  # The trials repeat the same text.
@patch("estkit.reporting.terms.extract_terms", cache(extract_terms))
def run_trials(loader: SourceLoader, split: str, trial_count: int, week_count: int) -> None:
    """Print how often a planted problem is in the top three changes, and how often shuffled dates give any change."""
    problems = tomllib.loads(Path(__file__).with_name("planted_problems.toml").read_text(encoding="utf-8"))[split]
    for language, sources in SOURCES_BY_LANGUAGE.items():
        # Masked once here, instead of in every trial. The planted sentences have no personal details.
        corpus = [mask_dialogue(dialogue) for source in sources for dialogue in loader.load(source)]
        detection_count = false_alarm_count = 0
        for seed in range(FIRST_SEED_BY_SPLIT[split], FIRST_SEED_BY_SPLIT[split] + trial_count):
            rng, problem = Random(seed), problems[language][seed % len(problems[language])]
            dialogues = list(iter_dated_dialogues(corpus, len(corpus), 7 * week_count, rng))
            planted_ids = plant_problem(dialogues, problem, rng)
            changes = compute_findings(map(label_dialogue, dialogues), mask=False).changes[:3]
            is_detected = any(is_planted_change(change, planted_ids, problem) for change in changes)
            days = rng.sample([dialogue.metadata["created_at"] for dialogue in dialogues], len(dialogues))
            for dialogue, day in zip(dialogues, days, strict=True):
                dialogue.metadata["created_at"] = day
            false_changes = compute_findings(map(label_dialogue, dialogues), mask=False).changes
            detection_count += is_detected
            false_alarm_count += bool(false_changes)
            descriptions = [f"{change.name}: {change.previous.count} to {change.latest.count}" for change in changes]
            print_row(language, seed, f"{len(planted_ids)} planted", is_detected, descriptions, len(false_changes))
        print_row(language, len(corpus), f"detected {detection_count}", f"false alarms {false_alarm_count}")


def score_banking77(loader: SourceLoader, split: str) -> None:
    """Print the agreement of topics, of k-means on TF-IDF, and of categories with the intents of half of Banking77."""
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

    content = get_remote_file("banking77/train.csv").read_bytes(loader.local_directory)
    rows = list(csv.DictReader(io.StringIO(content.decode(), newline="")))[split == "test" :: 2]
    texts, intents = [row["text"] for row in rows], [row["category"] for row in rows]

    def print_agreement(name: str, cluster_count: int, assignments: Sequence[Sequence[int]]) -> None:
        scores = [
            f"{fmean(compute_score(intents, clusters) for clusters in assignments):.3f}"
            for compute_score in (adjusted_mutual_info_score, adjusted_rand_score)
        ]
        print_row(name, cluster_count, *scores)

    documents = [extract_terms(normalize_message(text)) for text in texts]
    vocabulary = Vocabulary.fit(documents)
    term_matrix = vocabulary.encode(documents)
    for topic_count in (None, len(set(intents))):
        model = TopicModel.fit(vocabulary, term_matrix, topic_count)
        cluster_count = len(model.phrases)
        print_agreement("topics", cluster_count, [model.assign_topics(term_matrix)[0]])
        for stop_words in (None, "english"):
            vectors = TfidfVectorizer(stop_words=stop_words, sublinear_tf=True).fit_transform(texts)
            assignments = [KMeans(cluster_count, random_state=seed).fit_predict(vectors) for seed in range(3)]
            print_agreement(f"k-means, stop_words={stop_words}", cluster_count, assignments)

    texts_by_intent = defaultdict(list)
    for row in Random(0).sample(rows, len(rows)):
        texts_by_intent[row["category"]].append(row["text"])
    categories = {
        intent: {
            "examples": [text for text in texts[:CATEGORY_EXAMPLE_COUNT] if extract_terms(normalize_message(text))]
        }
        for intent, texts in texts_by_intent.items()
    }
    rules = CustomRules(categories=categories)
    matches = [
        (intent, rules.match_categories(text))
        for intent, texts in texts_by_intent.items()
        for text in texts[CATEGORY_EXAMPLE_COUNT:]
    ]
    true_positives = sum(intent in names for intent, names in matches)
    precision, recall = true_positives / sum(len(names) for _, names in matches), true_positives / len(matches)
    print_row("categories by example", f"precision {precision:.2f}", f"recall {recall:.2f}")


def measure_scale(loader: SourceLoader) -> None:
    """Print the CPU time, the peak memory and the page size of a masked report on both languages."""
    corpus = [item for sources in SOURCES_BY_LANGUAGE.values() for source in sources for item in loader.load(source)]
    start_time, start_kibibytes = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    dialogues = iter_dated_dialogues(corpus, SCALE_DIALOGUE_COUNT, 91, Random(0))
    page_bytes = len(render_report(compute_findings(map(label_dialogue, dialogues))).encode())
    peak_kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    memory = f"peak RSS {peak_kibibytes / 1024:.0f} MiB, {start_kibibytes / 1024:.0f} MiB before"
    print_row(SCALE_DIALOGUE_COUNT, f"{time.process_time() - start_time:.0f} s", memory, f"{page_bytes / 1e6:.2f} MB")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--from", dest="local_directory", type=Path, help="a local copy of the public corpora")
    parser.add_argument("--split", choices=FIRST_SEED_BY_SPLIT, default="test", help="the seeds, wordings and rows")
    parser.add_argument("--trials", type=int, default=10, help="the number of trials in each language")
    parser.add_argument("--weeks", type=int, default=4, help="the number of weeks over which dialogues are spread")
    parser.add_argument("--only", choices=("scale", "trials", "banking77"), help="run one measurement")
    arguments = parser.parse_args()
    loader = SourceLoader(arguments.local_directory)
    if arguments.only in (None, "scale"):
        measure_scale(loader)
    if arguments.only in (None, "trials"):
        run_trials(loader, arguments.split, arguments.trials, arguments.weeks)
    if arguments.only in (None, "banking77"):
        score_banking77(loader, arguments.split)


if __name__ == "__main__":
    main()
