"""Renders the CLI reference and the API reference in docs/. Run `python -m scripts.generate_reference`."""

import inspect
import re
from annotationlib import Format
from argparse import Action, ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from dataclasses import is_dataclass
from pathlib import Path

import estkit
from estkit.cli.main import COMMANDS
from estkit.inference.session import Session

DOCS_DIRECTORY = Path(__file__).parent.parent / "docs"
_CLI_INTRODUCTION = """# CLI reference

Generated from the parser by `make generated`. `python -m estkit` is the same as `est`, and `est --version`
prints the version. Results go to stdout, and progress goes to stderr. The exit code is 1 after an error, which is one
line on stderr, 2 for invalid arguments, and 130 after an interrupt."""
_API_INTRODUCTION = """# API reference

Generated from the docstrings by `make generated`. Import each name from `estkit`, except `Session`, which
`Tracker.session` returns. Dialogues and rows are plain dicts: [files.md](files.md#input) describes a dialogue, and
[predicting.md](predicting.md#prediction-rows) a prediction row."""
_SECTION_HEADING = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):\n", re.MULTILINE)
_FIRST_COLUMN_BY_SECTION = {"Args": "Parameter", "Attributes": "Attribute", "Raises": "Raises"}
_SIGNATURE_WIDTH = 100


def render_pages() -> dict[Path, str]:
    """Return the Markdown of each reference page by its path."""
    blocks_by_name = {"cli.md": _iter_cli_blocks(), "api.md": _iter_api_blocks()}
    return {DOCS_DIRECTORY / name: "\n\n".join(blocks) + "\n" for name, blocks in blocks_by_name.items()}


def _iter_cli_blocks() -> Iterator[str]:
    yield _CLI_INTRODUCTION
    command_rows = [(f"[{name}](#est-{name})", module.DESCRIPTION) for name, module in COMMANDS.items()]
    yield _format_table(("Command", "Description"), command_rows)
    shared_actions: dict[str, list[Action]] = {}
    for name, module in COMMANDS.items():
        parser = ArgumentParser(add_help=False)
        module.add_arguments(parser)
        positional_group, option_group, *shared_groups = parser._action_groups
        actions = [*positional_group._group_actions, *option_group._group_actions]
        synopsis = [_format_action(action) for action in actions if action.required or not action.option_strings]
        synopsis += ["[options]"] if option_group._group_actions else []
        yield from (f"## est {name}", module.DESCRIPTION, f"```text\nest {name} {' '.join(synopsis)}\n```")
        yield _format_action_table(actions)
        for exclusive_group in parser._mutually_exclusive_groups:
            flags = ", ".join(f"`{action.option_strings[-1]}`" for action in exclusive_group._group_actions)
            yield f"These options exclude each other: {flags}."
        if shared_groups:
            shared_actions |= {str(group.title): group._group_actions for group in shared_groups}
            links = " and ".join(f"[{group.title}](#options-for-{group.title})" for group in shared_groups)
            yield f"It also takes the options for {links}."
    for title, actions in shared_actions.items():
        yield from (f"## Options for {title}", _format_action_table(actions))


def _format_action(action: Action) -> str:
    metavar = "{" + ",".join(action.choices) + "}" if action.choices else str(action.metavar or action.dest.upper())
    value = {0: "", "?": f"[{metavar}]", "*": f"[{metavar} ...]", "+": f"{metavar} ...", None: metavar}[action.nargs]
    return f"{'/'.join(action.option_strings)} {value}".strip()


def _format_action_table(actions: Sequence[Action]) -> str:
    rows = [(f"`{_format_action(action)}`", str(action.help) % vars(action)) for action in actions]
    return _format_table(("Argument", "Description"), rows)


def _iter_api_blocks() -> Iterator[str]:
    exports = [getattr(estkit, name) for name in estkit.__all__]
    error_types = [export for export in exports if inspect.isclass(export) and issubclass(export, estkit.EstError)]
    classes = [export for export in exports if inspect.isclass(export) and export not in error_types]
    yield _API_INTRODUCTION
    for class_type in (*reversed(classes), Session):
        yield from _iter_class_blocks(class_type)
    yield "## Functions"
    for function in filter(inspect.isfunction, exports):
        yield from _iter_function_blocks(function.__name__, function)
    yield from _iter_class_blocks(estkit.EstError)
    subclass_rows = [
        (f"`{error_type.__name__}`", f"`{error_type.__bases__[0].__name__}`", str(error_type.__doc__))
        for error_type in error_types
        if error_type is not estkit.EstError
    ]
    yield from ("### Subclasses", _format_table(("Class", "Base class", "Raised when"), subclass_rows))


def _iter_class_blocks(class_type: type) -> Iterator[str]:
    yield f"## {class_type.__name__}"
    if is_dataclass(class_type):
        parameters = inspect.signature(class_type).parameters.values()
        defaults = ", ".join(f"{parameter.name}={parameter.default!r}" for parameter in parameters)
        yield f"```py\n{class_type.__name__}({defaults})\n```"
    yield from _iter_docstring_blocks(class_type)
    for name, member in vars(class_type).items():
        qualified_name = f"{class_type.__name__}.{name}"
        if name.startswith("_"):
            continue
        if isinstance(member, property):
            yield from (f"### {qualified_name}", *_iter_docstring_blocks(member))
        elif inspect.isroutine(member):
            yield from _iter_function_blocks(qualified_name, getattr(class_type, name))


def _iter_function_blocks(name: str, function: Callable[..., object]) -> Iterator[str]:
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "self"]
    text = signature.replace(parameters=parameters).format(max_width=_SIGNATURE_WIDTH, quote_annotation_strings=False)
    text = re.sub(r"<[^<>]* at 0x\w+>", "...", text)  # The repr of a callable default contains a memory address.
    yield from (f"### {name}", f"```py\n{name}{text}\n```", *_iter_docstring_blocks(function))


def _iter_docstring_blocks(member: object) -> Iterator[str]:
    """Convert the Google-style docstring of `member` to paragraphs and tables."""
    summary, *sections = _SECTION_HEADING.split(inspect.getdoc(member) or "")
    if not summary:
        raise ValueError(f"{member} is public but has no docstring")
    yield summary.strip()
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading in _FIRST_COLUMN_BY_SECTION:
            entries = (" ".join(entry.split()).split(": ", 1) for entry in re.split(r"\n(?= {4}\S)", body))
            rows = [(f"`{name}`", description) for name, description in entries]
            yield _format_table((_FIRST_COLUMN_BY_SECTION[heading], "Description"), rows)
        else:
            yield f"**{heading}:** {' '.join(body.split())}"


def _format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    header_line, *lines = (
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)
    )
    return "\n".join([header_line, "|---" * len(header) + "|", *lines])


def main() -> None:
    for path, text in render_pages().items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
