from estkit.models.tfidf import extract_features


def test_text_indices_do_not_overflow_above_2_to_the_20():
    text_count = 2**20 + 2
    text_indices, keys = extract_features([""] * (text_count - 1) + ["abc"])
    assert (text_indices.min(), text_indices.max()) == (0, text_count - 1)
    assert keys[text_indices == text_count - 1].tolist() == extract_features(["abc"])[1].tolist()
