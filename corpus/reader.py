"""Reads the source files of the EST corpus and merges its three labeling passes. README.md has the formats."""

from collections.abc import Iterator
from pathlib import Path

from estkit.labels import EMOTIONS, STRATEGIES
from estkit.types import AGENT, CUSTOMER, Dialogue, Turn

CORPUS_DIRECTORY = Path(__file__).parent
EMOTION_BY_CODE = dict(zip("NWXDAIG", EMOTIONS, strict=True))


def read_corpus() -> list[Dialogue]:
    """Return the dialogues, with `emotion`, `emotion_raters` and any `also` on each customer turn."""
    second_pass_codes = {source_id: codes for source_id, *codes in map(str.split, _read_lines("second_pass"))}
    third_pass_codes = {
        (source_id, int(message_number)): code
        for source_id, message_number, code in map(str.split, _read_lines("settled"))
    }
    dialogues = list(_iter_source_dialogues())
    for dialogue in dialogues:
        source_id = dialogue.dialogue_id
        coded_turns = zip(dialogue.iter_customer_turns(), second_pass_codes[source_id], strict=True)
        for message_number, ((_, turn), code) in enumerate(coded_turns, 1):
            first_pass, second_pass = _parse_emotion_code(turn.metadata.pop("code")), _parse_emotion_code(code)
            if first_pass[0] == second_pass[0]:
                final_pass = first_pass[:1]
            else:
                final_pass = _parse_emotion_code(third_pass_codes[source_id, message_number])
            turn.labels = {"emotion": final_pass[0], "emotion_raters": [first_pass[0], second_pass[0]]}
            candidates = (*final_pass, first_pass[0], second_pass[0], *first_pass, *second_pass)
            if alternatives := [emotion for emotion in candidates if emotion != final_pass[0]]:
                turn.labels["also"] = alternatives[0]
        dialogue.dialogue_id = f"est-{source_id}"
    return dialogues


def _iter_source_dialogues() -> Iterator[Dialogue]:
    for block in "\n".join(["", *_read_lines("dialogues")]).split("\n## ")[1:]:
        header, *lines = block.split("\n")
        source_id, category, channel, language, situation = header.split(" | ", 4)
        metadata = {"category": category, "language": language, "channel": channel, "situation": situation}
        yield Dialogue(source_id, list(map(_parse_turn, lines)), metadata)


def _parse_turn(line: str) -> Turn:
    label, _, text = line.replace("\\n", "\n").partition(" ")
    if label in STRATEGIES:
        return Turn(AGENT, text, {"strategy": label})
    return Turn(CUSTOMER, text, metadata={"code": label})


def _parse_emotion_code(code: str) -> list[str]:
    """Convert a `code` such as "D" or "D/A" to the emotion and any alternative."""
    return [EMOTION_BY_CODE[letter] for letter in code.split("/")]


def _read_lines(subdirectory: str) -> list[str]:
    paths = sorted((CORPUS_DIRECTORY / subdirectory).glob("*.txt"))
    return [line.strip() for path in paths for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]
