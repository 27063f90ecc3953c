import json

import pytest
from helpers.samples import ROOT

from estkit import InputError
from estkit.models.artifact import Adapter
from estkit.models.config import read_recipe
from estkit.reporting.results import BASELINES
from estkit.training.recipes import resolve_recipe


@pytest.mark.parametrize(
    "fields",
    [
        {"also_weight": 5},
        {"heads": []},
        {"heads": {"mood": []}},
        {"learning_rate": float("nan")},
        {"token_dropout": -0.1},
        {"train": {"est:train": []}},
        {"context": "lstm"},
        {"layers": True},
    ],
)
def test_invalid_recipe_error_names_field(tmp_path, fields):
    (tmp_path / "recipe.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match=rf"recipe\.json: .*\$\.{next(iter(fields))}"):
        read_recipe(tmp_path / "recipe.json")


def test_default_recipe_has_depth_of_default_model():
    assert resolve_recipe(None, None, ["labels.csv"]).layers == Adapter.load("default").recipe.layers


def test_base_cannot_be_combined_with_init():
    with pytest.raises(InputError, match="base and init cannot be combined"):
        resolve_recipe(None, "default", ["labels.csv"], base="other")


def test_committed_recipes_are_valid():
    paths = [*ROOT.glob("recipes/*.json"), *ROOT.glob("models/*/recipe.json")]
    assert all(read_recipe(path).test for path in paths)
    assert {path.stem for path in ROOT.glob("recipes/*.json") if "paper" not in path.stem} == set(BASELINES)
