"""Script: long texts and dialogues as projects, made and corrected a sentence at a time."""

from pathlib import Path
from typing import Any

import gradio as gr

from studio.errors import BadInput
from studio.tasks.narrate.editing import create_project, read_for, replace_script
from studio.ui.choices import kept
from studio.ui.page import Page, Tab, friendly, message
from studio.ui.script.dictionary import build_dictionary
from studio.ui.script.editor import build_editor

_OPEN = "(id) => { import('/studio/assets/js/script.js').then((module) => module.open(id)); }"
_CREATE, _REPLACE = "Create project", "Replace the text"
_EXAMPLE = """# Chapter one

The shop had been shut since 1987.

Ada: Is anyone there? [pause 1s]
Tom: Only me."""


def build(page: Page) -> None:
    studio = page.studio
    with gr.Row(visible=False, elem_id="script-bar", elem_classes="studio-buttons") as bar:
        chosen = gr.Dropdown(
            label="Project", container=False, interactive=True, scale=4, min_width=240
        )
        new = gr.Button("New project", min_width=130)
        renew = gr.Button("Replace text", min_width=130)
    with gr.Column(elem_id="script-form") as form:
        with gr.Row(equal_height=True):
            text = gr.Textbox(
                label="Paste a script",
                info="# starts a chapter, and Name: gives a line to a speaker.",
                placeholder=_EXAMPLE,
                lines=8,
                max_lines=14,
                scale=3,
                min_width=320,
            )
            file = gr.File(
                label="Or import text, Markdown, EPUB, DOCX or SRT", scale=2, min_width=280
            )
        with gr.Row(elem_classes="studio-buttons"):
            submit = gr.Button(_CREATE, variant="primary", scale=0, min_width=190)
            cancel = gr.Button("Cancel", visible=False, scale=0, min_width=110)
    editor = build_editor(studio)
    build_dictionary(studio)

    def listed(wanted: str | None) -> list[Any]:
        choices = [(project.title, project.id) for project in studio.library.projects.all()]
        return [
            gr.Dropdown(choices, value=kept(wanted, choices)),
            gr.Row(visible=bool(choices)),
            gr.Column(visible=not choices),
            gr.Button(visible=bool(choices)),
            gr.Button(_CREATE),
        ]

    def save(purpose: str, project: str | None, pasted: str, upload: str | None) -> list[Any]:
        if upload and pasted.strip():
            raise BadInput("There is both pasted text and a file. Clear one of them.")
        source = Path(upload) if upload else pasted
        if purpose == _REPLACE and project:
            replace_script(studio, project, script := read_for(studio, source, project))
        else:
            project = create_project(studio, script := read_for(studio, source)).id
        for notice in script.notices:
            gr.Info(message(notice))
        return [*listed(project), "", None]

    shown = [chosen, bar, form, cancel, submit]
    quiet: dict[str, Any] = {"show_progress": "hidden"}
    for trigger in (page.tab.select, editor.submit, cancel.click):
        trigger(friendly(listed), chosen, shown, **quiet).then(None, chosen, js=_OPEN)
    chosen.input(None, chosen, js=_OPEN)
    new.click(lambda: (gr.Column(visible=True), _CREATE), None, [form, submit], **quiet)
    renew.click(lambda: (gr.Column(visible=True), _REPLACE), None, [form, submit], **quiet)
    submit.click(
        friendly(save), [submit, chosen, text, file], [*shown, text, file], show_progress_on=text
    ).success(None, chosen, js=_OPEN)


TAB = Tab("script", "Script", 20, build)
