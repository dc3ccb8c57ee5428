"""Building the page from its tabs, and mounting it."""

import os
from typing import Any, NoReturn

import gradio as gr
from fastapi import FastAPI
from gradio import processing_utils

from studio.discover import members
from studio.paths import ASSETS
from studio.tasks.studio import Studio
from studio.ui import tabs
from studio.ui.header import build_header
from studio.ui.page import Page, Tab
from studio.ui.theme import theme

_CACHE_SWEEP_S, _CACHE_AGE_S = 3600, 86400


def mount_page(app: FastAPI, studio: Studio) -> None:
    """Call this last: Gradio answers every path that no earlier route has."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    os.environ["GRADIO_TEMP_DIR"] = str(studio.scratch.folder / "page")
    # Gradio fetches any URL that a request puts in place of an uploaded file.
    processing_utils.async_ssrf_protected_get = _refuse_url
    styles = "\n".join(path.read_text("utf-8") for path in sorted(ASSETS.glob("css/*.css")))
    gr.mount_gradio_app(
        app,
        _build(studio),
        "/",
        theme=theme(),
        # In `head` the rules stay as written; through `css`, Gradio rewrites their selectors.
        head=f"<style>{styles}</style>",
        favicon_path=str(ASSETS / "icon.svg"),
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
        show_error=False,
        max_file_size=studio.settings.max_upload_mb * 10**6,
    )


async def _refuse_url(*_: object, **__: object) -> NoReturn:
    raise gr.Error("The studio fetches no URLs. Upload the file itself.", print_exception=False)


def _build(studio: Studio) -> gr.Blocks:
    found: list[Tab] = sorted(members(tabs, "TAB"), key=lambda tab: tab.order)
    blocks: gr.Blocks = gr.Blocks(
        title="Speech Studio", analytics_enabled=False, delete_cache=(_CACHE_SWEEP_S, _CACHE_AGE_S)
    )
    with blocks:
        banner = build_header(studio)
        with gr.Tabs(elem_id="studio-tabs") as bar:
            page = Page(studio, blocks, bar, banner)
            for tab in found:
                with gr.Tab(tab.title, id=tab.id, elem_id=f"tab-{tab.id}") as page.tab:
                    page.is_first = tab is found[0]
                    tab.build(page)

        def tab_in_address(request: gr.Request) -> Any:
            wanted = request.query_params.get("tab")
            return gr.Tabs(selected=wanted) if wanted in [tab.id for tab in found] else gr.skip()

        blocks.load(tab_in_address, outputs=bar, show_progress="hidden")
    # Workers do the queueing, so one user's long request must not hold up another's click.
    blocks.queue(default_concurrency_limit=None, api_open=False)
    return blocks
