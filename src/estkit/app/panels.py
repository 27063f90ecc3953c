"""Connects the template, the script and the request handlers of a tab."""

import logging
from collections.abc import Callable
from typing import Any, get_type_hints

import gradio as gr
import msgspec

from estkit.app.error_messages import localize_error
from estkit.app.localization import APP_DIRECTORY, render_template
from estkit.errors import EstError, InputError
from estkit.types import Record

type Handler = Callable[[Any], Record]
"""Has one parameter, `request`, annotated with a `msgspec.Struct` type."""

_logger = logging.getLogger(__name__)


def create_panel(name: str, handlers: list[Handler], **context: object) -> None:
    """Add a panel to the current Gradio context.

    Args:
        name: The stem of the template and of the script.
        handlers: The functions that the script can call by name.
        **context: The variables of the template.
    """
    script_paths = (APP_DIRECTORY / "scripts" / f"{stem}.js" for stem in ("panel", name))
    gr.HTML(
        render_template(name, **context),
        js_on_load="\n".join(path.read_text(encoding="utf-8") for path in script_paths),
        server_functions=list(map(create_server_function, handlers)),
        apply_default_css=False,
        elem_classes="est-panel",
    )


def create_server_function(handler: Handler) -> Callable[[object], Record]:
    """Wrap `handler` so that its request is validated, and any exception is returned under the key `error`."""
    request_type = get_type_hints(handler)["request"]

    def handle_request(payload: object) -> Record:
        try:
            return handler(_parse_request(payload, request_type))
        except EstError as error:
            return {"error": localize_error(error)}
        except Exception:
            _logger.exception("%s failed", handler.__name__)
            return {"error": localize_error(EstError("internal server error"))}

    handle_request.__name__ = handler.__name__
    return handle_request


def _parse_request[RequestT](payload: object, request_type: type[RequestT]) -> RequestT:
    try:
        return msgspec.convert(payload, request_type)
    except msgspec.ValidationError as error:
        raise InputError(f"invalid request ({error})") from None
