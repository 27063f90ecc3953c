"""Renders the model card of each shipped adapter. Run `python -m scripts.generate_cards`."""

from estkit.hub.model_card import render_model_card
from estkit.hub.repo_files import load_shipped_adapters
from estkit.models.artifact import CARD_FILE


def main() -> None:
    for name, adapter in load_shipped_adapters().items():
        (adapter.folder / CARD_FILE).write_text(render_model_card(adapter, name), encoding="utf-8")


if __name__ == "__main__":
    main()
