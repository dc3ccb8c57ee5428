"""Building the page from its tabs, and mounting it."""

import os
from typing import NoReturn

import gradio as gr
from fastapi import FastAPI
from gradio import processing_utils

from studio.discover import members
from studio.paths import ASSETS
from studio.tasks.studio import Studio
from studio.ui import manifest, tabs
from studio.ui.header import build_header
from studio.ui.jobs import answer_jobs
from studio.ui.page import Page, Tab, script
from studio.ui.presets import answer_presets
from studio.ui.theme import theme
from studio.ui.voice_picker import answer_voices


def mount_page(app: FastAPI, studio: Studio) -> None:
    """Call this last: Gradio catches every path that no earlier route matches."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    os.environ["GRADIO_TEMP_DIR"] = str(studio.scratch.folder / "page")
    # Gradio fetches any URL that a request puts in place of an uploaded file.
    processing_utils.async_ssrf_protected_get = _refuse_url
    styles = "\n".join(path.read_text("utf-8") for path in sorted(ASSETS.glob("css/*.css")))
    blocks = _build(page := Page(studio))
    app.include_router(page.router)
    app.include_router(manifest.router)
    gr.mount_gradio_app(
        app,
        blocks,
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


def _build(page: Page) -> gr.Blocks:
    found: dict[str, Tab] = {tab.id: tab for tab in members(tabs, "TAB")}
    blocks: gr.Blocks = gr.Blocks(title="Speech Studio", analytics_enabled=False)
    with blocks:
        build_header(page, found)
        answer_jobs(page)
        answer_voices(page)
        answer_presets(page)
        for tab in found.values():
            with gr.Column(elem_id=f"tab-{tab.id}", elem_classes="studio-tab"):
                tab.build(page)
        script("header")
    return blocks
