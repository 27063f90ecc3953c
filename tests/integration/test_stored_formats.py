"""tests/fixtures/stored/ has a sample of each format version. Every later release must still open them."""

import json
import shutil

import pytest
from helpers.samples import ROOT

from estkit import EstError, Tracker
from estkit.data.sources import SourceLoader

STORED_FIXTURE_DIRECTORY = ROOT / "tests" / "fixtures" / "stored"


@pytest.fixture
def stored_tracker():
    return Tracker.from_pretrained(STORED_FIXTURE_DIRECTORY / "adapter-1", device="cpu")


def test_version_1_adapter_continues_from_version_1_state(stored_tracker):
    session = stored_tracker.session((STORED_FIXTURE_DIRECTORY / "live-state-1.json").read_text())
    row, expected = (
        session.add("customer", "many thanks"),
        json.loads((STORED_FIXTURE_DIRECTORY / "next-row-1.json").read_text()),
    )
    assert row.pop("alerts") == expected.pop("alerts")
    assert row == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("saved_by", "name"),
    [
        ("default", "default"),
        ("default", "fast"),
        ("commercial", "commercial"),
        *((f"{name}-0.2", name) for name in ("default", "fast", "commercial")),
    ],
)
def test_state_of_release_0_1_or_0_2_migrates_to_shipped_model(saved_by, name, stored_tracker):
    saved_state = (STORED_FIXTURE_DIRECTORY / f"live-state-1-{saved_by}.json").read_text()
    tracker = Tracker.from_pretrained(name, device="cpu")
    session, uninterrupted_session = tracker.session(saved_state), tracker.session(dialogue_id="case-1")
    for text in ("How dare you charge me twice!", "Hurry up, I need it now"):
        uninterrupted_session.add("customer", text)
        uninterrupted_session.add("agent", "Please wait.")
    row, expected = (target.add("customer", "You useless idiots") for target in (session, uninterrupted_session))
    assert row["risk"] == json.loads(saved_state)["progress"]["risk"]
    assert (row["turn"], row["transition"]) == (4, "negative_to_negative")
    assert {"rule": "negative_run", "turns": [0, 2, 4]} in row["alerts"]
    assert row["confidence"] == pytest.approx(expected["confidence"], abs=0.05)
    assert session.risk == pytest.approx(uninterrupted_session.risk, abs=0.15)
    with pytest.raises(EstError, match="from another adapter"):
        stored_tracker.session(saved_state)


def test_version_1_dataset_opens():
    (dialogue,) = SourceLoader().load(f"{STORED_FIXTURE_DIRECTORY / 'dataset-1'}:train")
    assert dialogue.metadata["queue"] == "billing"
    assert [turn.labels.get("transition") for turn in dialogue.turns] == ["negative_to_negative", None]


def test_newer_format_versions_are_rejected(stored_tracker, tmp_path):
    def bump_version(path):
        path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"format_version": 99, "new": 1}))
        return path

    copy = shutil.copytree(STORED_FIXTURE_DIRECTORY, tmp_path / "stored")
    for open_stored in (
        lambda: Tracker.from_pretrained(bump_version(copy / "adapter-1" / "recipe.json").parent),
        lambda: SourceLoader().load(f"{bump_version(copy / 'dataset-1' / 'est_dataset.json').parent}:train"),
        lambda: stored_tracker.session(bump_version(copy / "live-state-1.json").read_text()),
    ):
        with pytest.raises(EstError, match=r"format 99 is newer .* upgrade estkit"):
            open_stored()


def test_version_1_state_restores_gru_vector(stored_tracker):
    document = json.loads((STORED_FIXTURE_DIRECTORY / "live-state-1.json").read_text())
    session = stored_tracker.session(json.dumps(document))
    assert json.loads(session.to_json())["context"] == document["context"]
    reset_session = stored_tracker.session(json.dumps(document | {"context": None}))
    for target in (session, reset_session):
        target.add("agent", "Please wait.")
    assert abs(session.risk - reset_session.risk) > 0.001


def test_version_2_student_continues_from_version_2_state():
    tracker = Tracker.from_pretrained(STORED_FIXTURE_DIRECTORY / "adapter-2")
    row = tracker.session((STORED_FIXTURE_DIRECTORY / "live-state-2.json").read_text()).add("customer", "many thanks")
    expected = json.loads((STORED_FIXTURE_DIRECTORY / "next-row-2.json").read_text())
    assert row.pop("alerts") == expected.pop("alerts")
    assert row == pytest.approx(expected, abs=0.001)
