"""Renders the card of a built dataset. Its YAML front matter maps each config to its files for `load_dataset`."""

from pathlib import Path

import yaml

from estkit.data.layout import Manifest, get_data_file
from estkit.utils.templates import render_markdown

_TEMPLATE_PATH = Path(__file__).with_name("card.md.jinja")


def render_dataset_card(manifest: Manifest, name: str, description: str, masks_names: bool) -> str:
    """Return the card of the dataset `name`. An empty `description` selects the default introduction."""
    card_metadata = {
        "license": "cc-by-4.0" if all(source["terms"] == "CC BY 4.0" for source in manifest["sources"]) else "other",
        "task_categories": ["text-classification"],
        "tags": ["estkit", "emotion", "customer-service", "dialogue"],
        "configs": [
            {
                "config_name": config,
                **({"default": True} if config == "joint" else {}),
                "data_files": [{"split": split, "path": get_data_file(config, split)} for split in splits],
            }
            for config, splits in manifest["configs"].items()
        ],
    }
    front_matter = yaml.safe_dump(card_metadata, sort_keys=False)
    return render_markdown(
        _TEMPLATE_PATH,
        front_matter=front_matter,
        name=name,
        description=description,
        masks_names=masks_names,
        **manifest,
    )
