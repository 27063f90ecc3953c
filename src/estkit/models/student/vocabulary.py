"""Derives the student's tokenizer and initial token vectors from base models. Training text has no part in it."""

import re
import string
import unicodedata
from copy import replace

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from estkit.models.base_model import EMBEDDINGS_KEY, TOKENIZER_FILE, fetch_base_file, load_base_weights
from estkit.models.config import Recipe
from estkit.text.normalization import normalize_text
from estkit.utils.filesystem import read_json

_WORD_START = "▁"
_START_TOKEN, _UNKNOWN_TOKEN = "<s>", "<unk>"
_ENGLISH_PIECE = re.compile(rf"{_WORD_START}?[a-z]+")
_OTHER_PIECE = re.compile(r"[\u4e00-\u9fff]+|[^\w\s]|[0_]")
_EMOJI_CODE_POINTS = (*range(0x2600, 0x27C0), *range(0x1F300, 0x1FB00))
_EMBEDDING_STANDARD_DEVIATION = 0.3
_PIECE_SCORE = -12.0

type Pieces = dict[str, tuple[float, np.ndarray]]
"""The unigram log-probability and the vector of each token."""


def build_vocabulary(recipe: Recipe) -> tuple[Tokenizer, np.ndarray]:
    """Return a unigram tokenizer for Chinese, English and emoji, and its vectors of size `recipe.embedding_size`.

    English tokens come from `recipe.english_base` if it is set, and all others from `recipe.base`. An emoji starts as
    the mean vector of the words in its Unicode name.
    """
    english_recipe = replace(recipe, base=recipe.english_base, revision=None) if recipe.english_base else recipe
    word_pieces = _load_pieces(english_recipe, _ENGLISH_PIECE) | _load_pieces(recipe, _OTHER_PIECE)
    zero_vector = np.zeros(recipe.embedding_size, np.float32)
    for character in map(chr, _EMOJI_CODE_POINTS):
        if unicodedata.category(character) == "So":
            words = [_WORD_START + word for word in unicodedata.name(character).lower().split()]
            vectors = [word_pieces[word][1] for word in words if word in word_pieces]
            word_pieces[character] = (_PIECE_SCORE, np.mean(vectors or [zero_vector], axis=0))
    required_tokens = (_UNKNOWN_TOKEN, _START_TOKEN, _WORD_START, "0", *string.ascii_lowercase, *string.punctuation)
    word_pieces = dict.fromkeys(required_tokens, (2 * _PIECE_SCORE, zero_vector)) | word_pieces
    tokenizer = Tokenizer(
        models.Unigram([(token, round(score, 2)) for token, (score, _) in word_pieces.items()], unk_id=0)
    )
    # Every number is one token, so that its digits cannot affect a label.
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Replace(Regex(r"\d+"), "0"), normalizers.Replace(Regex("(?<![a-z])(?=[a-z])"), _WORD_START)]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(f"{_START_TOKEN} $A", special_tokens=[(_START_TOKEN, 1)])
    return tokenizer, np.array([vector for _, vector in word_pieces.values()], np.float32)


def _load_pieces(recipe: Recipe, pattern: re.Pattern[str]) -> Pieces:
    """Return the base model's tokens that match `pattern` and survive normalization, with vectors reduced by PCA."""
    vocabulary = read_json(fetch_base_file(recipe, TOKENIZER_FILE))["model"]["vocab"]
    if isinstance(vocabulary, list):  # Unigram
        entries = {token: (score, token_id) for token_id, (token, score) in enumerate(vocabulary)}
    else:  # WordPiece has no scores, but its ids are in order of frequency.
        entries = {
            _convert_word_piece(token): (_PIECE_SCORE - token_id / len(vocabulary), token_id)
            for token, token_id in vocabulary.items()
        }
    entries = {token: entry for token, entry in entries.items() if pattern.fullmatch(token)}
    entries = {token: entry for token, entry in entries.items() if normalize_text(token) == token}
    embeddings = load_base_weights(recipe, EMBEDDINGS_KEY)[EMBEDDINGS_KEY]
    vectors = embeddings[[token_id for _, token_id in entries.values()]].astype(np.float32)
    vectors -= vectors.mean(0)
    components = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, : recipe.embedding_size]
    reduced_vectors = np.pad(vectors @ components, ((0, 0), (0, recipe.embedding_size - components.shape[1])))
    reduced_vectors *= _EMBEDDING_STANDARD_DEVIATION / reduced_vectors.std()
    return {
        token: (score, vector) for (token, (score, _)), vector in zip(entries.items(), reduced_vectors, strict=True)
    }


def _convert_word_piece(token: str) -> str:
    if token.startswith("##"):
        return token[2:]
    return _WORD_START + token if token.isascii() and token.isalpha() else token
