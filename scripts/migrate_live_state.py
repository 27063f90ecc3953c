"""Makes a retrained adapter accept the live state that an earlier one saved."""

from argparse import ArgumentParser
from pathlib import Path

from estkit.data.sources import SourceLoader
from estkit.inference.state_migration import fit_state_migration
from estkit.models.artifact import Adapter


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("old_directory", type=Path)
    parser.add_argument("new_directory", type=Path)
    parser.add_argument("--from", dest="local_directory", type=Path, help="a local copy of the public corpora")
    arguments = parser.parse_args()
    loader, recipe = SourceLoader(arguments.local_directory), Adapter.load(arguments.new_directory).recipe
    dialogues = [dialogue for source in recipe.train for dialogue in loader.load(source) if len(dialogue.turns) > 1]
    fit_state_migration(arguments.old_directory, arguments.new_directory, dialogues)


if __name__ == "__main__":
    main()
