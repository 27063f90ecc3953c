"""An LLM judge, after Ben Khalifa et al.: one yes/no question per emotion, on whether it is plausible."""

from collections.abc import Iterable, Iterator, Sequence

from estkit.labels import EMOTIONS
from estkit.models.llm.backends import LanguageModelBackend
from estkit.models.llm.history import iter_histories
from estkit.models.llm.prompts import build_judge_question
from estkit.text.redaction import mask_dialogue
from estkit.types import CUSTOMER, Dialogue, Record, Row
from estkit.utils.batching import iter_batches

_BATCH_DIALOGUE_COUNT = 10
_YES_INDEX = 1


class Judge:
    """A predictor whose rows list the plausible `emotions` of each customer message."""

    def __init__(self, backend: LanguageModelBackend, emotions: Sequence[str] = EMOTIONS) -> None:
        self.backend, self.emotions = backend, tuple(emotions)

    @property
    def fingerprint(self) -> str:
        """Identifies everything that determines the rows, except the dialogues."""
        return f"judge {self.backend.digest} {self.emotions}"

    def iter_batches(self, dialogues: Iterable[Dialogue]) -> Iterator[list[Dialogue]]:
        """Group `dialogues` into batches for `predict_batch`."""
        return iter_batches(dialogues, _BATCH_DIALOGUE_COUNT)

    def predict_batch(self, dialogues: Sequence[Dialogue]) -> list[list[Record]]:
        """Judge each customer message.

        Args:
            dialogues: Validated dialogues.

        Returns:
            The rows of each dialogue, with `dialogue_id`, `turn`, the `plausible` emotions, the number of `invalid`
            answers, and P(yes) as `p_<emotion>`.

        Raises:
            RemoteError: A request to the endpoint failed.
        """
        return list(map(self._judge_dialogue, dialogues))

    def count_invalid_answers(self, rows: Sequence[Row]) -> int:
        """Count the answers in `rows` that were neither yes nor no."""
        return sum(row["invalid"] for row in rows)

    def _judge_dialogue(self, dialogue: Dialogue) -> list[Record]:
        turns = (mask_dialogue(dialogue) if self.backend.mask else dialogue).turns
        history_by_turn = {
            index: history
            for index, history in enumerate(iter_histories(turns, self.backend))
            if history[-1].role == CUSTOMER
        }
        questions = [
            build_judge_question(history, emotion) for history in history_by_turn.values() for emotion in self.emotions
        ]
        answers = iter(self.backend.answer_questions(questions))
        answers_by_turn = {index: {emotion: next(answers) for emotion in self.emotions} for index in history_by_turn}
        return [
            {
                "dialogue_id": dialogue.dialogue_id,
                "turn": index,
                "plausible": [emotion for emotion, answer in answer_by_emotion.items() if answer[_YES_INDEX] > 0.5],
                "invalid": sum(not answer.any() for answer in answer_by_emotion.values()),
                **{
                    f"p_{emotion}": round(float(answer[_YES_INDEX]), 4) for emotion, answer in answer_by_emotion.items()
                },
            }
            for index, answer_by_emotion in answers_by_turn.items()
        ]
