"""Computes the statistics in the card of the EST corpus."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from estkit.dialogues import iter_reference_rows
from estkit.metrics.scorer import score
from estkit.types import Dialogue


@dataclass(frozen=True)
class CorpusStatistics:
    """Agreement is between the first two labeling passes. Lengths are in characters, over Chinese dialogues."""

    counts_by_field: dict[str, Counter[str]]
    agreement_rate: float
    kappa: float
    alternative_label_rate: float
    distinct_8gram_ratio: float
    median_chat_length: float
    median_post_length: float


def compute_corpus_statistics(dialogues: Sequence[Dialogue]) -> CorpusStatistics:
    """Return the statistics of `dialogues`, which must have the fields that `read_corpus` sets."""
    rows = list(iter_reference_rows(dialogues))
    first_pass, second_pass = zip(*(row["emotion_raters"] for row in rows), strict=True)
    agreement_scores = score(first_pass, second_pass, task="emotion")
    chinese_dialogues = [dialogue for dialogue in dialogues if dialogue.metadata["language"] != "en"]
    chats = [dialogue for dialogue in chinese_dialogues if dialogue.metadata["channel"] == "chat"]
    posts = [dialogue for dialogue in chinese_dialogues if dialogue.metadata["channel"] == "public"]
    return CorpusStatistics(
        counts_by_field={
            field: Counter(dialogue.metadata[field] for dialogue in dialogues)
            for field in ("language", "channel", "category")
        },
        agreement_rate=agreement_scores["emotion_accuracy"],
        kappa=agreement_scores["emotion_kappa"],
        alternative_label_rate=fmean("also" in row for row in rows),
        distinct_8gram_ratio=compute_distinct_8gram_ratio([row["text"] for row in rows]),
        median_chat_length=median(len(turn.text) for chat in chats for _, turn in chat.iter_customer_turns()),
        median_post_length=median(len(post.turns[0].text) for post in posts),
    )


def compute_distinct_8gram_ratio(texts: Sequence[str]) -> float:
    """Return the fraction of distinct character 8-grams in `texts`, after removing all non-Chinese characters."""
    chinese_texts = [re.sub("[^\u4e00-\u9fff]", "", text) for text in texts]
    ngrams = [text[start : start + 8] for text in chinese_texts for start in range(len(text) - 7)]
    return len(set(ngrams)) / len(ngrams)
