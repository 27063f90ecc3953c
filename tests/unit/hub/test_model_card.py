import pytest

from estkit.hub.model_card import render_model_card
from estkit.models.artifact import CARD_FILE, SHIPPED_MODELS, Adapter


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_shipped_card_matches_rendered_card(name):
    adapter = Adapter.load(name)
    assert (adapter.folder / CARD_FILE).read_text("utf-8") == render_model_card(adapter, name)
