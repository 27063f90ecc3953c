"""Measures the masking of names and street addresses on ABCD, whose `scenario` holds the true values.

The masker sees only the transcript. ABCD has ten customer names, so a second run replaces them with names that are
in none of the masker's word lists.
"""

import gzip
import json
import re
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

from estkit.text.redaction import mask_dialogue
from estkit.text.spans import MASK_PATTERN
from estkit.types import Dialogue, Record, Turn

WORD_PATTERN = re.compile(rf"{MASK_PATTERN}|[^\W_]+")
UNLISTED_NAMES = (
    "oluwaseun adeyemi", "xiomara quintanilla", "thandiwe mokoena", "ragnhild solberg", "tuan pham",
    "ishaan venkatesan", "bogdan wojcik", "niamh gallagher", "farshid tehrani", "keoni kealoha", "marisol ybarra",
)  # fmt: skip


def replace_name(conversation: Record, new_name: str) -> Record:
    """Return a copy of `conversation` in which the customer is called `new_name`, with each word's case preserved."""
    old_words = conversation["scenario"]["personal"]["customer_name"].split()
    replacements = dict(zip(old_words, new_name.split(), strict=True))

    def replace_word(match: re.Match[str]) -> str:
        word = replacements[match[0].lower()]
        return word.upper() if match[0].isupper() else word.title() if match[0][0].isupper() else word

    pattern = re.compile(rf"\b(?:{'|'.join(old_words)})\b", re.IGNORECASE)
    scenario = conversation["scenario"]
    return {
        "scenario": scenario | {"personal": scenario["personal"] | {"customer_name": new_name}},
        "original": [(role, pattern.sub(replace_word, text)) for role, text in conversation["original"]],
    }


def iter_word_outcomes(conversation: Record) -> Iterator[tuple[str, str, bool]]:
    """Yield each word of `conversation` with its category, and whether masking removed it."""
    personal_details, order = conversation["scenario"]["personal"], conversation["scenario"]["order"]
    name_words = WORD_PATTERN.findall(personal_details["customer_name"].lower())
    street_words = WORD_PATTERN.findall(order.get("street_address", "").lower())
    details = [personal_details.get(key, "") for key in ("email", "phone", "username", "account_id", "pin_number")]
    details += [order.get(key, "") for key in ("order_id", "city", "state", "zip_code")]
    detail_words = set(WORD_PATTERN.findall(" ".join(map(str, details)).lower()))
    turns = [Turn(role, text) for role, text in conversation["original"] if role != "action"]
    for turn, masked_turn in zip(turns, mask_dialogue(Dialogue("abcd", turns)).turns, strict=True):
        words, masked_words = WORD_PATTERN.findall(turn.text.lower()), WORD_PATTERN.findall(masked_turn.text.lower())
        blocks = SequenceMatcher(None, words, masked_words, autojunk=False).get_matching_blocks()
        visible_indices = {index for block in blocks for index in range(block.a, block.a + block.size)}
        street_indices = find_street_indices(words, street_words)
        for index, word in enumerate(words):
            category = "name" if word in name_words else "street" if index in street_indices else "other"
            is_masked = index not in visible_indices
            yield word, category, is_masked
            if category == "other" and word not in detail_words:
                yield word, "impersonal", is_masked


def find_street_indices(words: Sequence[str], street_words: Sequence[str]) -> set[int]:
    """Return the indices in `words` of every two consecutive words of the street address."""
    bigrams = set(pairwise(street_words))
    start_indices = [index for index in range(len(words) - 1) if (words[index], words[index + 1]) in bigrams]
    return {index for start in start_indices for index in (start, start + 1)}


def format_rates(conversations: Sequence[Record]) -> list[str]:
    """Return the masked fraction of the words in each category."""
    counts = Counter(outcome[1:] for conversation in conversations for outcome in iter_word_outcomes(conversation))
    cells = []
    for category in ("name", "street", "other", "impersonal"):
        word_count = counts[category, True] + counts[category, False]
        cells.append(f"{counts[category, True] / word_count:.2%} of {word_count:,}")
    return cells


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--from", dest="local_directory", type=Path, required=True, help="contains abcd/")
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    arguments = parser.parse_args()
    with gzip.open(arguments.local_directory / "abcd" / "abcd_v1.1.json.gz") as file:
        conversations = json.load(file)[arguments.split]
    renamed_conversations = [
        replace_name(conversation, UNLISTED_NAMES[index % len(UNLISTED_NAMES)])
        for index, conversation in enumerate(conversations)
    ]
    print("| Names | Name words | Street words | Other words | Other words, without the scenario's personal details |")
    print("|---|---|---|---|---|")
    for label, variant in (("ABCD's", conversations), ("Unlisted", renamed_conversations)):
        print("|", " | ".join([label, *format_rates(variant)]), "|")


if __name__ == "__main__":
    main()
