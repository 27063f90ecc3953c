"""Error rates by surface cue, in Chinese and English. Cues are used for error analysis only, never to predict."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from estkit.metrics.classification import Array, Scores

_TOKEN_PATTERN = r"(?:[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+(?:['’][a-z]+)?(?![^\W_\u3400-\u9fff]))"
_CUE_EXPRESSIONS = {
    "negation": r"[不没沒未]|(?<![分特区區级級识識类類个個])[别別](?![的人])|[无無](?![线線])"
    r"|\b(?:no|not|never|none|nothing|nobody|neither|nor|cannot|dont|cant|wont|didnt|isnt|doesnt)\b|n['’]t\b",
    "exclamation": r"[!！]",
    "interjection": r"[唉哎哇哦噢喔嗯呵哈哼嘿咦晕暈啊呀]|天[哪呐]"
    r"|\b(?:oh+|ah+|ugh+|wow|hm+|huh|oops|um+|uh+|yay|omg|argh+|whoa|hey|jeez|gosh)\b",
    "question": r"[?？吗嗎]|[怎什][么麼]|为啥|為啥|如何|多少|多久|哪[里裡个個儿]|是不是|能不能|有[没沒]有"
    r"|^\W*(?:what|why|how|when|where|who|which|(?:can|could|do|does|did|is|are|will|would) (?:i|you|it|there|we))\b",
    "short_reply": rf"\A[\W_]*(?:{_TOKEN_PATTERN}[\W_]*){{0,3}}\Z",  # At most three words or Chinese characters.
}
CUE_PATTERNS = {cue: re.compile(expression, re.IGNORECASE) for cue, expression in _CUE_EXPRESSIONS.items()}


def detect_cues(texts: Sequence[str]) -> dict[str, Array]:
    """Return for each cue the boolean mask of the `texts` that contain it."""
    return {cue: np.array([bool(pattern.search(text)) for text in texts]) for cue, pattern in CUE_PATTERNS.items()}


def compute_cue_error_rates(mask_by_cue: Mapping[str, Array], is_correct: Array) -> Scores:
    """Return for each cue its row count, and the error rates of the rows with and without it."""
    return {
        cue: {
            "rows": int(row_mask.sum()),
            "error_rate": _compute_error_rate(is_correct[row_mask]),
            "error_rate_without": _compute_error_rate(is_correct[~row_mask]),
        }
        for cue, row_mask in mask_by_cue.items()
    }


def _compute_error_rate(is_correct: Array) -> float | None:
    return float(1 - is_correct.mean()) if len(is_correct) else None
