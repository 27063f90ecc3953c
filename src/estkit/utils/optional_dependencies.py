"""Checks that the packages of an extra are installed."""

from importlib.util import find_spec

from estkit.errors import DependencyError

MODULES_BY_EXTRA = {
    "train": ("torch", "transformers", "peft", "scipy"),
    "data": ("datasets", "evaluate"),
    "demo": ("gradio",),
    "server": ("fastapi", "uvicorn", "prometheus_client", "redis", "standardwebhooks"),
    "ray": ("ray",),
}


def require_extra(extra: str) -> None:
    """Raise `DependencyError`, with the install command, if a module of `extra` is missing."""
    for module in MODULES_BY_EXTRA[extra]:
        if find_spec(module) is None:
            raise DependencyError(
                f"{module} is required, from the extra '{extra}': in a checkout run pip install \".[{extra}]\", "
                f"or add [{extra}] to the wheel or git URL that you installed"
            )
