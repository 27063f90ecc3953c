"""Assembles the tabs and serves the app."""

import os
import signal
import tempfile

import gradio as gr

from estkit.app import benchmark_tab, dialogue_tab, file_tab, live_tab
from estkit.app.api import add_endpoints
from estkit.app.expiring_store import CLEANUP_INTERVAL_SECONDS, TTL_SECONDS
from estkit.app.localization import APP_DIRECTORY, DEFAULT_LANGUAGE, LANGUAGE_CHOICES, translate_app_text
from estkit.app.uploads import MAX_UPLOAD_BYTES
from estkit.errors import InputError
from estkit.inference.tracker import Tracker
from estkit.models.artifact import DEFAULT_MODEL
from estkit.reporting.rendering import TEMPLATE_DIRECTORY

_SUBTITLE = "Emotion, emotion change and satisfaction in service dialogues"
_TAB_TITLES = ("Dialogue", "Live", "File", "Benchmark")
_RESULTS_TITLE = "All results"
_RESTORE_LANGUAGE_SCRIPT = """() => {
    return sessionStorage.getItem("estkit.language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
}"""
_SET_LANGUAGE_SCRIPT = """(language) => {
    sessionStorage.setItem("estkit.language", language);
    window.dispatchEvent(new Event("estkit:language"));
}"""


def build_app(tracker: Tracker) -> gr.Blocks:
    """Build the Gradio app.

    Args:
        tracker: The tracker that all tabs and users share.

    Returns:
        The app, not yet launched.

    Raises:
        InputError: The model of `tracker` has no emotion head.
    """
    if "emotion" not in tracker.model.heads:
        raise InputError("the app requires an adapter with an emotion head")
    with gr.Blocks(
        title="estkit", analytics_enabled=False, delete_cache=(CLEANUP_INTERVAL_SECONDS, TTL_SECONDS), fill_width=True
    ) as app:
        with gr.Row(elem_id="header"):
            gr.Markdown("# estkit", elem_id="title")
            subtitle = gr.Markdown(_SUBTITLE, elem_id="subtitle")
            language_selector = gr.Radio(
                LANGUAGE_CHOICES, value=DEFAULT_LANGUAGE, show_label=False, container=False, elem_id="language"
            )
        with gr.Tabs():
            tabs = [gr.Tab(title, elem_id=f"{title.lower()}-tab") for title in _TAB_TITLES]
        for tab, tab_module in zip(tabs, (dialogue_tab, live_tab, file_tab), strict=False):
            with tab:
                tab_module.build_tab(tracker)
        with tabs[-1]:
            benchmark_tab.build_tab()
            with gr.Accordion(_RESULTS_TITLE, open=False) as results_accordion:
                gr.Markdown(benchmark_tab.RESULTS_PAGE_PATH.read_text(encoding="utf-8"), elem_id="results")
        add_endpoints(tracker)
        language_selector.change(None, language_selector, js=_SET_LANGUAGE_SCRIPT, api_visibility="private")
        language_selector.change(
            _translate_layout,
            language_selector,
            [subtitle, *tabs, results_accordion],
            api_visibility="private",
            show_progress="hidden",
            queue=False,
        )
        app.load(None, None, language_selector, js=_RESTORE_LANGUAGE_SCRIPT)
    return app


def launch_app(model: str = DEFAULT_MODEL, host: str = "127.0.0.1", port: int | None = None) -> None:
    """Serve the app until SIGINT or SIGTERM. Uploads and outputs are in a temporary directory that is then deleted.

    Args:
        model: The name of a shipped model, an adapter directory, or a Hub repository id.
        host: The address to listen on.
        port: The TCP port. None uses Gradio's default, or the next free port.

    Raises:
        ModelLoadError: `model` cannot be loaded.
        InputError: `model` has no emotion head.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="estkit-") as temporary_directory:
        os.environ |= {"GRADIO_TEMP_DIR": temporary_directory, "GRADIO_ANALYTICS_ENABLED": "False"}
        build_app(Tracker.from_pretrained(model)).launch(
            server_name=host,
            server_port=port,
            share=False,
            max_file_size=MAX_UPLOAD_BYTES,
            ssr_mode=False,
            head=f"<script>{(APP_DIRECTORY / 'scripts' / 'tab_selection.js').read_text(encoding='utf-8')}</script>",
            footer_links=["api"],
            theme=gr.themes.Default(primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css_paths=[TEMPLATE_DIRECTORY / "chat.css", APP_DIRECTORY / "app.css"],
        )


def _translate_layout(language: str) -> list[object]:
    """Return the updates of the subtitle, the tab titles and the title of the results page."""
    titles = (translate_app_text(title, language) for title in (*_TAB_TITLES, _RESULTS_TITLE))
    return [translate_app_text(_SUBTITLE, language), *(gr.update(label=title) for title in titles)]
