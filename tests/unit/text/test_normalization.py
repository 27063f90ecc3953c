import random

import pytest

from estkit.text.normalization import normalize_text, split_sentences


def test_normalization_ignores_script_masks_and_corpus_placeholders():
    expected = normalize_text("[user] 网路坏了,打[num]")
    assert normalize_text("@客服小王 網路壞了，打13812345678") == expected
    assert normalize_text("网路坏了，打[电话x]") == expected


def test_normalization_preserves_text_adjacent_to_handle():
    assert "垃圾" in normalize_text("@电信你们真垃圾")


def test_normalization_ignores_case():
    assert normalize_text("THIS IS USELESS") == normalize_text("this is useless")


def test_sentence_splitting_preserves_all_characters():
    rng = random.Random(1)
    separators = ["", "", "", "", ",", "。", " "] + [""] * 200
    for _ in range(50):
        text = "".join(chr(0x4E00 + offset) + rng.choice(separators) for offset in range(700))
        assert "".join(split_sentences(text)).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AT&amp;T &lt;3 it&#39;s R&D &notes", "at&t <3 it's r&d &notes"),
        ("On XX/XX/XXXX and XX/XX/2019 I paid XXXX XXXX for an XXL", "on and i paid for an xxl"),
        ("👍🏽 ❤️", "👍 ❤"),
        ("I am [name] of [address]", "i am of"),
        ("It is late.\n\nThanks,\nOlivia\n&gt; Glad to help.", "it is late."),
    ],
)
def test_normalization_removes_markup_placeholders_and_quotes(text, expected):
    assert normalize_text(text) == expected
