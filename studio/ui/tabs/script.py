"""Script: long texts and dialogues as projects, made and corrected a sentence at a time."""

import gradio as gr

from studio.ui.page import Page, Tab, html, script
from studio.ui.script.answers import answer_dictionary, answer_edits, answer_projects

# Casting alternates between male and female voices, so the names here do too.
EXAMPLE = """# Chapter one

The shop had been shut since 1987.

Tom: Is anyone there? [pause 1s]
Ada: Only me."""


def build(page: Page) -> None:
    html('<div id="script-bar" class="studio-row"></div>')
    with gr.Column(elem_id="script-new"):
        html(
            '<h2 class="studio-heading">Make an audiobook, a dialogue or a voice-over</h2>'
            '<p class="studio-muted">It is made a sentence at a time, so you can hear and correct '
            "each one, and give every speaker a voice.</p>"
        )
        with gr.Row():
            with gr.Column(scale=3):
                gr.Textbox(
                    label="Paste a script",
                    info="# starts a chapter, and Name: gives a line to a speaker.",
                    placeholder=EXAMPLE,
                    lines=9,
                    max_lines=16,
                    interactive=True,
                    elem_id="script-pasted",
                )
                html('<div id="script-create"></div>')
            with gr.Column(scale=2):
                html('<div id="script-import"></div>')
    html('<div id="script-open" class="studio-stack"></div>')
    answer_projects(page)
    answer_edits(page)
    answer_dictionary(page)
    script("script/index")


TAB = Tab("script", "Projects", "Audiobooks, dialogues and spoken subtitles", build)
