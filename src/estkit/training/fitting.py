"""The convex problems of training: class weights, a head's TF-IDF classifier, and the blend of logits."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import log_softmax

from estkit.models.tfidf import TfidfClassifier, compute_tfidf, extract_features

_INVERSE_L2_PENALTY = 10
_BLEND_L2_PENALTY = 5.0


def compute_class_weights(soft_labels: np.ndarray, power: float) -> np.ndarray:
    """Return frequency ** -`power` for each class, scaled so that the mean weight of a row is 1."""
    counts = soft_labels.sum(0) + 1
    weights = counts**-power
    return np.asarray(weights * counts.sum() / (weights @ counts), np.float32)


def fit_tfidf_classifier(
    texts: Sequence[str],
    soft_labels: np.ndarray,
    max_features: int,
    class_weight_power: float,
    allowed_keys: np.ndarray | None,
) -> TfidfClassifier:
    """Fit logistic regression on the `max_features` most frequent features, among `allowed_keys` if those are given.

    With no feature, the classifier predicts the class prior.
    """
    keys, counts = np.unique(extract_features(texts)[1], return_counts=True)
    counts = counts if allowed_keys is None else counts * np.isin(keys, allowed_keys)
    selected_indices = np.sort(np.argsort(-counts, kind="stable")[: min(max_features, int((counts > 1).sum()))])
    keys, idf = (
        keys[selected_indices],
        (np.log((1 + len(texts)) / (1 + counts[selected_indices])) + 1).astype(np.float16),
    )
    rows, columns, values = compute_tfidf(texts, keys, idf)
    matrix = csr_matrix((values, (rows, columns)), shape=(len(texts), len(keys)))
    targets = soft_labels * compute_class_weights(soft_labels, class_weight_power)

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = np.split(parameters.reshape(len(keys) + 1, -1), [-1])
        log_probabilities = log_softmax(matrix @ weights + bias, axis=1)
        errors = np.exp(log_probabilities) * targets.sum(1, keepdims=True) - targets
        gradient = np.vstack([matrix.T @ errors + weights / _INVERSE_L2_PENALTY, errors.sum(0)])
        loss = np.square(weights).sum() / (2 * _INVERSE_L2_PENALTY) - (targets * log_probabilities).sum()
        return float(loss), gradient.ravel()

    initial_parameters = np.zeros((len(keys) + 1) * soft_labels.shape[1])
    result = minimize(
        compute_loss_and_gradient, initial_parameters, jac=True, method="L-BFGS-B", options={"maxiter": 100}
    )
    solution = result.x.reshape(len(keys) + 1, -1)
    return TfidfClassifier(
        keys, idf, np.ascontiguousarray(solution[:-1].T, np.float16), solution[-1].astype(np.float32)
    )


def fit_blend_weights(logits: Sequence[np.ndarray], label_ids: np.ndarray) -> np.ndarray:
    """Return the weight of each array of `logits` that maximizes the likelihood of their weighted sum.

    An L2 penalty towards equal weights keeps the fit stable on a small validation set.
    """
    stacked_logits, equal_weights = np.stack(logits, axis=-1).astype(float), np.full(len(logits), 1 / len(logits))

    def compute_loss(weights: np.ndarray) -> float:
        log_likelihood = log_softmax(stacked_logits @ weights, axis=1)[np.arange(len(label_ids)), label_ids].sum()
        return float(_BLEND_L2_PENALTY * np.square(weights - equal_weights).sum() - log_likelihood)

    return np.asarray(minimize(compute_loss, equal_weights, bounds=[(0.05, 5)] * len(logits)).x)
