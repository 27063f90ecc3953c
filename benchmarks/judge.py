"""The agreement of the local judge's `insult` answer with the majority label of ConvAbuse's raters."""

import numpy as np

from benchmarks.harness import ROOT, create_source_loader, print_row
from estkit import score
from estkit.metrics.ranking import compute_average_precision
from estkit.models.artifact import Adapter
from estkit.models.llm.judge import Judge
from estkit.models.llm.local import LocalBackend
from estkit.utils.filesystem import write_json

SAMPLE_STRIDE = 5


def main() -> None:
    recipe = Adapter.load("generative").recipe
    judge = Judge(LocalBackend(recipe.base, recipe.revision), ["insult"])
    dialogues = create_source_loader().load("convabuse:test")[::SAMPLE_STRIDE]
    judge_rows = [rows[-1] for rows in judge.predict_batch(dialogues)]
    references = [dialogue.turns[-1].to_dict() for dialogue in dialogues]
    predictions = ["abusive" if row["plausible"] else "not_abusive" for row in judge_rows]
    scores = score(predictions, references, task={"abuse": ["not_abusive", "abusive"]})
    is_abusive = np.array([reference["abuse"] == "abusive" for reference in references])
    results = {key: scores[key] for key in ("rows", "abuse_accuracy", "abuse_kappa", "abuse_fleiss_kappa")} | {
        "model": recipe.base,
        "abusive_share": is_abusive.mean(),
        "judged_abusive_share": predictions.count("abusive") / len(predictions),
        "average_precision": compute_average_precision(np.array([row["p_insult"] for row in judge_rows]), is_abusive),
    }
    print_row(results)
    write_json(ROOT / "results" / "judge.json", results)


if __name__ == "__main__":
    main()
