"""The encoder model at inference: encodes each distinct message once, then runs the context layer and the heads."""

from collections.abc import Mapping, Sequence

import numpy as np

from estkit.errors import InputError
from estkit.labels import EMOTIONS
from estkit.models.artifact import Adapter
from estkit.models.context.runtime import ContextState, create_context_runner
from estkit.models.heads.base import Head
from estkit.models.heads.emotion import EMOTION, NEGATIVE_IDS
from estkit.models.heads.registry import create_heads
from estkit.models.protocols import ModelOutput, TurnEncoder
from estkit.text.normalization import normalize_text, split_sentences
from estkit.types import CUSTOMER, ROLES, JsonValue, Role, Turn

_INSULT_ID = EMOTIONS.index("insult")
_NEGATIVE_SENTENCE_THRESHOLD = 0.9


class DialogueClassifier:
    """A `DialogueModel`. A turn's feature row is its input to the context layer, followed by its TF-IDF logits."""

    batch_turn_count = 6000

    def __init__(self, adapter: Adapter, encoder: TurnEncoder | None) -> None:
        self.heads: Mapping[str, Head] = create_heads(adapter.recipe.heads)
        self.digest = adapter.digest
        self._adapter, self._encoder, self._logit_slices = adapter, encoder, adapter.recipe.logit_slices
        self._logit_scales = np.concatenate([adapter.head_weights[f"scale.{head}"] for head in self.heads])
        self._projections = {role: adapter.select_weights(f"roles.{role}.") for role in ROLES if encoder}
        self._tfidf_classifiers, self._context = adapter.load_tfidf_classifiers(), create_context_runner(adapter)
        self._input_size = len(self._projections[CUSTOMER]["bias"]) if encoder else len(self._logit_scales)
        self._feature_size = self._input_size + len(self._logit_scales)

    def run_dialogues(
        self, dialogues: Sequence[Sequence[Turn]], states: Sequence[ContextState | None]
    ) -> ModelOutput[ContextState]:
        turns = [turn for dialogue in dialogues for turn in dialogue]
        features = np.empty((len(turns), self._feature_size), np.float32)
        for role in ROLES:
            if indices := [index for index, turn in enumerate(turns) if turn.role == role]:
                texts = [turns[index].text for index in indices]
                row_by_normalized: dict[str, int] = {}
                row_by_text = {
                    text: row_by_normalized.setdefault(normalize_text(text), len(row_by_normalized))
                    for text in dict.fromkeys(texts)
                }
                unique_features = self._compute_features(list(row_by_normalized), role)
                features[indices] = unique_features[[row_by_text[text] for text in texts]]
        return self._run_heads(features, list(map(len, dialogues)), states)

    def export_state(self, state: ContextState | None) -> JsonValue:
        return state

    def restore_state(self, digest: str, stored_state: JsonValue) -> ContextState | None:
        migration = self._adapter.load_state_migrations().get(digest)
        if migration is None and digest != self.digest and digest != self._adapter.version_1_digest:
            raise InputError("the saved state is from another adapter; load that one, or add the messages again")
        if stored_state is None:
            return None
        state = np.array(stored_state, np.float64)
        if not np.isfinite(state).all():
            raise ValueError("context contains a value that is not a finite number")
        if migration is not None:
            state = (np.append(state, 1) @ migration).clip(-1, 1)
        self._context.check_state_shape(state.shape)
        return list(state.tolist())

    def _run_heads(
        self, features: np.ndarray, turn_counts: Sequence[int], states: Sequence[ContextState | None]
    ) -> ModelOutput[ContextState]:
        logits, new_states = self._context.compute_logits(features[:, : self._input_size], turn_counts, states)
        logits = self._logit_scales * logits + features[:, self._input_size :]
        outputs = {
            name: head.apply_activation(logits[:, self._logit_slices[name]]) for name, head in self.heads.items()
        }
        return ModelOutput(outputs, new_states)

    def _compute_features(self, texts: list[str], role: Role, split_long_texts: bool = True) -> np.ndarray:
        features = np.zeros((len(texts), self._feature_size), np.float32)
        for name, classifier in self._tfidf_classifiers.items():
            if self.heads[name].role == role:
                features[:, self._input_size :][:, self._logit_slices[name]] = classifier.compute_logits(texts)
        if self._encoder:
            embeddings = self._encoder.encode_turns([Turn(role, text) for text in texts])
            projected = embeddings.vectors @ self._projections[role]["weight"].T + self._projections[role]["bias"]
            features[:, : self._input_size] = projected * embeddings.is_present[:, None]
            if split_long_texts and role == CUSTOMER:
                for index in np.flatnonzero(embeddings.is_truncated):
                    sentence_features = self._compute_features(split_sentences(texts[index]), role, False)
                    features[index] = self._select_segment(np.vstack([features[index], sentence_features]))
        return features

    def _select_segment(self, segments: np.ndarray) -> np.ndarray:
        """Select the features of a truncated message. Row 0 of `segments` is its head and tail, the others sentences.

        A segment labeled insult takes priority, then a confidently negative sentence if row 0 is not negative.
        """
        if EMOTION not in self.heads:
            return np.asarray((segments[0] + segments[1:].mean(0)) / 2)
        probabilities = self._run_heads(segments, [1] * len(segments), [None] * len(segments)).outputs[EMOTION]
        label_ids, negativity = probabilities.argmax(1), probabilities[:, NEGATIVE_IDS].sum(1)
        if (label_ids == _INSULT_ID).any():
            return np.asarray(segments[np.where(label_ids == _INSULT_ID, probabilities[:, _INSULT_ID], 0).argmax()])
        use_sentence = label_ids[0] not in NEGATIVE_IDS and negativity.max() > _NEGATIVE_SENTENCE_THRESHOLD
        return np.asarray(segments[negativity.argmax() if use_sentence else 0])
