"""`est serve`."""

from argparse import ArgumentParser, Namespace

from estkit.cli.arguments import (
    add_model_arguments,
    create_tracker_factory,
    parse_non_negative_int,
    parse_positive_int,
)
from estkit.server.settings import (
    API_KEY_VARIABLE,
    DEFAULT_STORE_URL,
    STORE_VARIABLE,
    WEBHOOK_SECRET_VARIABLE,
    ServerSettings,
)
from estkit.utils.optional_dependencies import require_extra

DESCRIPTION = "Start the HTTP service."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        default=ServerSettings.host,
        help=f"the address to bind; any but loopback requires {API_KEY_VARIABLE} (default: %(default)s)",
    )
    parser.add_argument(
        "--port",
        type=parse_non_negative_int,
        default=ServerSettings.port,
        help="the port, or 0 for a free one (default: %(default)s)",
    )
    parser.add_argument(
        "--store",
        default="",
        metavar="URL",
        help=f"sqlite:///PATH or redis://HOST:PORT/DB (default: {STORE_VARIABLE}, or {DEFAULT_STORE_URL})",
    )
    parser.add_argument(
        "--ttl",
        type=parse_positive_int,
        default=ServerSettings.ttl_seconds,
        metavar="SECONDS",
        help="the lifetime of an idle conversation and of an undelivered alert (default: %(default)s, 7 days)",
    )
    parser.add_argument(
        "--webhook-url", default="", metavar="URL", help=f"post alerts here, signed with {WEBHOOK_SECRET_VARIABLE}"
    )
    parser.add_argument(
        "--webhook-timeout",
        type=parse_positive_int,
        default=ServerSettings.webhook_timeout_seconds,
        metavar="SECONDS",
        help="the timeout of one delivery attempt (default: %(default)s)",
    )
    add_model_arguments(parser)


def run_command(arguments: Namespace) -> None:
    require_extra("server")
    from estkit.server.main import run_server

    settings = ServerSettings(
        host=arguments.host,
        port=arguments.port,
        store_url=arguments.store,
        ttl_seconds=arguments.ttl,
        webhook_url=arguments.webhook_url,
        webhook_timeout_seconds=arguments.webhook_timeout,
    )
    run_server(create_tracker_factory(arguments), settings, lambda url: print(f"Listening on {url}", flush=True))
