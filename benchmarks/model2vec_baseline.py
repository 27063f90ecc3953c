"""A model2vec classifier on the labeled data of the TF-IDF baseline: frozen static embeddings and an MLP."""

import pickle
from hashlib import sha256

import numpy as np
from huggingface_hub import hf_hub_download
from model2vec import StaticModel
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import ROOT, create_source_loader, list_customer_texts, print_row
from estkit import score
from estkit.dialogues import iter_reference_rows
from estkit.labels import EMOTIONS, derive_labels
from estkit.metrics.classification import RARE_SUPPORT
from estkit.models.config import read_recipe
from estkit.training.fitting import compute_class_weights
from estkit.utils.filesystem import write_json
from estkit.utils.resources import get_cache_directory

MODEL_ID = "minishlab/potion-multilingual-128M"
RECIPE_PATH = ROOT / "recipes" / "tf-idf.json"
CLASS_WEIGHT_POWER = 0.3


def load_classifier(loader):
    """Return a function from texts to emotions. The fitted MLP is cached."""
    paths = [hf_hub_download(MODEL_ID, name) for name in ("config.json", "tokenizer.json", "model.safetensors")]
    encoder = StaticModel.from_pretrained(paths[0].removesuffix("config.json"))
    cache_path = get_cache_directory("benchmarks") / sha256(RECIPE_PATH.read_bytes()).hexdigest()
    if not cache_path.is_file():
        rows = [row for source in read_recipe(RECIPE_PATH).train for row in iter_reference_rows(loader.load(source))]
        label_ids = np.array([EMOTIONS.index(row["emotion"]) for row in rows])
        weights = compute_class_weights(np.eye(len(EMOTIONS))[label_ids], CLASS_WEIGHT_POWER)[label_ids]
        head = make_pipeline(
            StandardScaler(), MLPClassifier([256], early_stopping=True, n_iter_no_change=3, random_state=0)
        )
        head.fit(
            encoder.encode([row["text"] for row in rows]),
            label_ids,
            mlpclassifier__sample_weight=weights,
        )
        cache_path.write_bytes(pickle.dumps(head))
    head = pickle.loads(cache_path.read_bytes())
    return lambda texts: [EMOTIONS[label_id] for label_id in head.predict(encoder.encode(texts))]


def score_source(predict_emotions, dialogues):
    emotions, predictions = iter(predict_emotions(list_customer_texts(dialogues))), []
    for dialogue in dialogues:
        dialogue_emotions = [next(emotions) for _ in dialogue.iter_customer_turns()]
        predictions += [derive_labels(emotion, dialogue_emotions[0]) for emotion in dialogue_emotions]
    references = list(iter_reference_rows(dialogues))
    common_scores = score(predictions, references, task="transition", min_support=RARE_SUPPORT, resamples=1000)
    scores = score(predictions, references, resamples=1000) | {
        f"common_{key}": value for key, value in common_scores.items()
    }
    return {
        key: value
        for key, value in scores.items()
        if key.endswith(("macro_f1", "macro_f1_ci", "accuracy", "precision", "recall"))
    }


def main() -> None:
    loader, scores_by_source = create_source_loader(), {}
    predict_emotions = load_classifier(loader)
    for source in read_recipe(RECIPE_PATH).test:
        scores_by_source[source] = score_source(predict_emotions, loader.load(source))
        print_row(source, f"{scores_by_source[source]['emotion_macro_f1']:.3f}")
    write_json(ROOT / "results" / "model2vec.json", scores_by_source)


if __name__ == "__main__":
    main()
