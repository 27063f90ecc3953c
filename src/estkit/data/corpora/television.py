"""Parses the CSV layout that MELD and CPED share. These have no agent, so every speaker is a customer."""

from collections import defaultdict

from estkit.data.corpora.base import iter_csv_rows
from estkit.data.corpora.emotion_sets import EmotionSets, create_labeled_turn
from estkit.types import Dialogue


def parse_scenes(content: bytes, id_prefix: str, language: str, task: str, emotion_sets: EmotionSets) -> list[Dialogue]:
    """Return one dialogue per `Dialogue_ID`, with the `Emotion` column as the label of `task`."""
    turns_by_scene = defaultdict(list)
    for row in iter_csv_rows(content):
        turn = create_labeled_turn(row["Utterance"], task, row["Emotion"], emotion_sets)
        turn.metadata["character"] = row["Speaker"]
        turns_by_scene[row["Dialogue_ID"]].append(turn)
    return [
        Dialogue(f"{id_prefix}-{scene_id}", turns, {"language": language}) for scene_id, turns in turns_by_scene.items()
    ]
