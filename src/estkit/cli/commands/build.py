"""`est build`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from estkit.cli.arguments import add_read_arguments, create_source_loader

DESCRIPTION = "Build a dataset for load_dataset from public corpora or from your labeled transcripts."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="*", metavar="SOURCE", help="public corpora, such as stc3 jddc emowoz")
    parser.add_argument("--data", nargs="+", default=[], metavar="FILE", help="your labeled transcripts")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the dataset directory")
    parser.add_argument("--no-mask", action="store_true", help="do not mask personal details")
    add_read_arguments(parser)


def run_command(arguments: Namespace) -> None:
    from estkit.data.audit import format_audit
    from estkit.data.builder import build_from_sources

    loader = create_source_loader(arguments)
    manifest = build_from_sources(arguments.corpora, arguments.data, loader, arguments.output, not arguments.no_mask)
    print(format_audit(manifest))
