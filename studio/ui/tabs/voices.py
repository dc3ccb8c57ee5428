"""Voices: clone, blend, design or import one, and hear all that there are."""

import gradio as gr

from studio.ui.page import Page, Tab
from studio.ui.voices import adding, cloning, stock
from studio.ui.voices.shelf import Shelf


def build(page: Page) -> None:
    with gr.Row():
        left, right = gr.Column(scale=6, min_width=320), gr.Column(scale=5, min_width=320)
    with right:
        shelf = Shelf(page)
    with left, gr.Tabs(elem_id="voices-ways"):
        ways = {
            "Clone": cloning.build,
            "Blend": adding.blending,
            "Design": adding.designing,
            "Import": adding.importing,
        }
        for title, build_way in ways.items():
            with gr.Tab(title):
                build_way(page, shelf)
    stock.build(page)


TAB = Tab("voices", "Voices", 30, build)
