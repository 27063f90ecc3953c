"""Converts normalized text to token ids, and token ids to turn embeddings."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from estkit.errors import ModelLoadError, summarize_exception
from estkit.models.protocols import TurnEmbeddings
from estkit.types import ROLES, Role, Turn

type TokenIds = list[int]


class TruncatingTokenizer:
    """A tokenizer that keeps the head and the tail of a text longer than `max_tokens`."""

    def __init__(self, source: Path | Tokenizer, max_tokens: int) -> None:
        self.max_tokens = max_tokens
        try:
            self._tokenizer = source if isinstance(source, Tokenizer) else Tokenizer.from_file(str(source))
        except Exception as error:  # tokenizers raises no more specific type.
            raise ModelLoadError(
                f"cannot read the tokenizer ({summarize_exception(error)})", location=source
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "</s>" in a message is plain text.

    def encode_texts(self, texts: Sequence[str]) -> list[TokenIds]:
        """Return the token ids of each of `texts`."""
        head_length = self.max_tokens // 2
        tail_start = head_length - self.max_tokens
        sequences = (encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts))
        return [ids if len(ids) <= self.max_tokens else ids[:head_length] + ids[tail_start:] for ids in sequences]


class TextEncoder(ABC):
    """The `TurnEncoder` for text. A subclass provides the tokenizer and embeds token ids."""

    tokenizer: TruncatingTokenizer
    output_size: int

    @abstractmethod
    def embed_sequences(self, sequences: Sequence[TokenIds], role: Role) -> np.ndarray:
        """Return the pooled vector of each of `sequences`, which are messages of `role`."""

    def encode_turns(self, turns: Sequence[Turn]) -> TurnEmbeddings:
        sequences = self.tokenizer.encode_texts([turn.text for turn in turns])
        vectors = np.empty((len(turns), self.output_size), np.float32)
        for role in ROLES:
            if indices := [index for index, turn in enumerate(turns) if turn.role == role]:
                vectors[indices] = self.embed_sequences([sequences[index] for index in indices], role)
        lengths = np.fromiter(map(len, sequences), int)
        return TurnEmbeddings(vectors, np.ones(len(turns), bool), lengths == self.tokenizer.max_tokens)
