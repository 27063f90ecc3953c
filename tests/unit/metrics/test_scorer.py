import numpy as np
import pytest
from helpers.samples import make_dialogues
from scipy.stats import spearmanr
from sklearn import metrics

from estkit import EstError, compare, score
from estkit.dialogues import iter_reference_rows
from estkit.errors import InputError
from estkit.labels import CHINESE_NAMES, EMOTIONS, NEUTRAL_LABELS, TASKS, derive_labels
from estkit.metrics.classification import compute_calibration_error
from estkit.metrics.ranking import compute_average_precision, compute_spearman
from estkit.validation import parse_dialogue

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("seed", range(12))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    row_count, min_support = rng.integers(40, 300), 1 + seed % 3
    references = {
        task: rng.choice(len(labels), row_count, p=rng.dirichlet([0.7] * len(labels))) for task, labels in TASKS.items()
    }
    predictions = {
        task: np.where(rng.random(row_count) < 0.6, references[task], rng.integers(len(labels) + 1, size=row_count))
        for task, labels in TASKS.items()
    }
    scores, expected = score(predictions, references, min_support=min_support), {}
    for task, labels in TASKS.items():
        inputs, label_ids = (references[task], predictions[task]), list(range(len(labels)))
        supported_ids = [label_id for label_id in label_ids if (references[task] == label_id).sum() >= min_support]
        non_neutral_ids = [label_id for label_id in supported_ids if labels[label_id] not in NEUTRAL_LABELS]
        macro_scores = metrics.precision_recall_fscore_support(
            *inputs, labels=supported_ids, average="macro", zero_division=0
        )
        task_scores = dict(zip(("precision", "recall", "macro_f1"), macro_scores, strict=False)) | {
            "accuracy": metrics.accuracy_score(*inputs),
            "kappa": metrics.cohen_kappa_score(*inputs),
            "weighted_f1": metrics.f1_score(*inputs, labels=supported_ids, average="weighted"),
            **{
                f"{average}_f1_no_neutral": metrics.f1_score(*inputs, labels=non_neutral_ids, average=average)
                for average in ("macro", "weighted")
            },
        }
        expected |= {f"{task}_{name}": value for name, value in task_scores.items()}
        assert scores[f"{task}_confusion"] == metrics.confusion_matrix(*inputs, labels=label_ids).tolist()
        binary_matrices = metrics.multilabel_confusion_matrix(*inputs, labels=label_ids)
        expected_class_scores = [
            *metrics.precision_recall_fscore_support(*inputs, labels=label_ids, average=None, zero_division=0),
            binary_matrices[:, 0, 1] / binary_matrices[:, 0].sum(1),
        ]
        actual_class_scores = [list(class_scores.values()) for class_scores in scores[f"{task}_per_class"].values()]
        np.testing.assert_allclose(actual_class_scores, np.transpose(expected_class_scores), atol=1e-9, rtol=0)
        assert scores[f"{task}_invalid"] == (predictions[task] == len(labels)).sum()
    expected["joint_macro_f1"] = np.mean([expected[f"{task}_macro_f1"] for task in TASKS])
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_multilabel_scores_match_scikit_learn(seed):
    predictions, references, alternatives = np.random.default_rng(seed).integers(7, size=(3, 200))
    reference_rows = [
        {"emotion": int(reference), "also": int(alternative)}
        for reference, alternative in zip(references, alternatives, strict=True)
    ]
    scores = score(predictions, reference_rows, task="emotion")
    one_hot = np.eye(7, dtype=int)
    for average in ("macro", "micro"):
        expected = metrics.f1_score(one_hot[references] | one_hot[alternatives], one_hot[predictions], average=average)
        assert scores[f"emotion_multilabel_{average}_f1"] == pytest.approx(expected, abs=1e-9)
    assert scores["emotion_lenient_accuracy"] == ((predictions == references) | (predictions == alternatives)).mean()


@pytest.mark.parametrize("seed", range(5))
def test_ranking_metrics_match_scikit_learn_and_scipy(seed):
    predictions, references = np.random.default_rng(seed).integers(7, size=(2, 200))
    expected_precision = metrics.average_precision_score(references > 4, predictions)
    assert compute_average_precision(predictions, references > 4) == pytest.approx(expected_precision, abs=1e-9)
    expected_correlation = spearmanr(predictions, references).statistic
    assert compute_spearman(predictions, references) == pytest.approx(expected_correlation, abs=1e-9)


def test_fleiss_kappa_matches_worked_example():
    ratings = [["anger"] * 3, ["anger", "anger", "worry"], ["worry"] * 3, ["worry", "worry", "anger"]]
    references = [{"emotion": labels[0], "emotion_raters": labels} for labels in ratings]
    scores = score(["anger"] * 4, references, task="emotion")
    assert scores["emotion_fleiss_kappa"] == pytest.approx(1 / 3)  # Observed agreement 2/3, expected 1/2.
    assert scores["emotion_by_agreement"]["unanimous"] == {"rows": 2, "accuracy": 0.5}


def test_calibration_error_matches_worked_example():
    assert compute_calibration_error(np.array([[0.9, 0.1], [0.9, 0.1]]), np.array([0, 1])) == pytest.approx(0.4)


def test_chinese_names_and_ids_are_equivalent():
    assert score([CHINESE_NAMES[emotion] for emotion in EMOTIONS], range(7), task="emotion")["emotion_macro_f1"] == 1


def test_consistency_counts_rows_with_one_polarity():
    row = derive_labels("anger", "no_emotion")
    scores = score([row, row | {"satisfaction": "satisfied"}], [row, row])
    assert (scores["consistency"], scores["exact_match"], scores["emotion_rare_classes"]) == (0.5, 0.5, ["anger"])


def test_score_reports_error_rates_by_cue():
    texts = ("不行！", "why is it not here?", "the line is fine today")
    references = [{"emotion": "anger", "text": text} for text in texts]
    cues = score(["anger", "worry", "anger"], references, task="emotion", cues=True)["emotion_by_cue"]
    assert cues["negation"] == {"rows": 2, "error_rate": 0.5, "error_rate_without": 0.0}
    assert [cues[cue]["rows"] for cue in ("exclamation", "question", "short_reply", "interjection")] == [1, 1, 1, 0]


def test_score_rejects_unknown_reference_label():
    with pytest.raises(EstError, match=r"row 1: emotion must be one of .*, got 'glee'"):
        score(["anger", "anger"], ["anger", "glee"], task="emotion")


@pytest.mark.parametrize("prediction_turns", [(0, 0, 2), (2, 0, 0)], ids=["same order", "different order"])
def test_score_and_compare_reject_duplicate_keys(prediction_turns):
    predictions, references = (
        [{"dialogue_id": "a", "turn": turn, "emotion": "anger"} for turn in turns]
        for turns in (prediction_turns, (0, 0, 2))
    )
    expected = r"1 row duplicated in the predictions \(a turn 0\); 1 row duplicated in the references \(a turn 0\)"
    with pytest.raises(InputError, match=expected):
        score(predictions, references, task="emotion")
    with pytest.raises(InputError, match=expected):
        compare(predictions, predictions, references, task="emotion")


@pytest.mark.parametrize("key", [{"dialogue_id": None, "turn": 0}, {"dialogue_id": "a", "turn": None}])
def test_rows_with_null_keys_are_paired_by_position(key):
    rows = [key | {"emotion": emotion} for emotion in ("anger", "worry")]
    assert score(rows, rows, task="emotion")["emotion_accuracy"] == 1


def test_confidence_intervals_resample_whole_dialogues():
    predictions = ["anger" if dialogue_index % 2 else "worry" for dialogue_index in range(20) for _ in range(25)]
    independent_rows = [{"emotion": "anger"}] * 500
    grouped_rows = [{"emotion": "anger", "dialogue_id": row_index // 25} for row_index in range(500)]
    independent_scores, grouped_scores, repeated_scores = (
        score(predictions, references, task="emotion", resamples=300)
        for references in (independent_rows, grouped_rows, grouped_rows)
    )
    assert np.ptp(grouped_scores["emotion_accuracy_ci"]) > 3 * np.ptp(independent_scores["emotion_accuracy_ci"])
    assert grouped_scores == repeated_scores


def test_compare_is_significant_only_for_different_systems():
    references = list(iter_reference_rows(parse_dialogue(record, "sample", "") for record in make_dialogues(60)))
    constant_predictions = [row | derive_labels("anger", "anger") for row in references]
    assert compare(constant_predictions, constant_predictions, references)["joint_macro_f1"]["p_value"] == 1
    assert compare(constant_predictions, references, references)["joint_macro_f1"]["significant"]
