"""The entry point: parses the command line, runs the command and reports errors."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from io import TextIOWrapper

from estkit import __version__
from estkit.cli.commands import build, compare, demo, init, predict, publish, report, score, train
from estkit.cli.diagnostics import format_error, log_to_stderr, silence_disk_full_in_finalizers
from estkit.errors import EstError
from estkit.utils.disk_space import get_disk_full_code, translate_disk_full_errors

COMMANDS = {
    "predict": predict,
    "report": report,
    "score": score,
    "compare": compare,
    "build": build,
    "train": train,
    "demo": demo,
    "init": init,
    "publish": publish,
}
"""The module of each command. It has `DESCRIPTION`, `add_arguments(parser)` and `run_command(arguments)`."""


def build_parser() -> ArgumentParser:
    """Return the parser of `est`. Its result has the command's own `command_parser` and `run_command`."""
    parser = ArgumentParser(prog="est", description="Emotion, emotion change and satisfaction in service dialogues.")
    parser.add_argument("--version", action="version", version=f"estkit {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command_parser = subparsers.add_parser(name, help=module.DESCRIPTION, description=module.DESCRIPTION)
        command_parser.set_defaults(run_command=module.run_command, command_parser=command_parser)
        module.add_arguments(command_parser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run `est`.

    Args:
        argv: The arguments after the program name. The default is `sys.argv[1:]`.

    Returns:
        The exit code: 0, 1 after an error, which is printed as one line on stderr, or 130 after an interrupt.

    Raises:
        SystemExit: The arguments are invalid (code 2), or they request the help or the version.
    """
    argv = sys.argv[1:] if argv is None else argv
    # argparse accepts options between positional arguments only in a parser without subparsers.
    arguments = build_parser().parse_known_args(argv)[0].command_parser.parse_intermixed_args(argv[1:])
    if isinstance(sys.stdout, TextIOWrapper):  # Escapes the characters that the console cannot encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with log_to_stderr(), translate_disk_full_errors("standard output or a temporary file"):
            arguments.run_command(arguments)
            sys.stdout.flush()
    except BrokenPipeError:  # As in `est predict … | head`.
        _discard_standard_output()
    except (EstError, OSError) as error:
        if get_disk_full_code(error):
            silence_disk_full_in_finalizers()
        try:
            sys.stdout.flush()
        except OSError:
            _discard_standard_output()
        print(f"est: {format_error(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _discard_standard_output() -> None:
    """Redirect standard output to the null device, so that the flush at exit cannot fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
