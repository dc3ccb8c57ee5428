"""The pronunciation dictionary, with a button to hear each entry."""

import gradio as gr

from studio.library.dictionary import MAX_CHARS
from studio.tasks.studio import Studio
from studio.text.pronounce import Entry
from studio.ui.page import widget
from studio.ui.script.bridge import bridge

_TEMPLATE = f"""
<section class="studio-card studio-stack script-dictionary" aria-label="Pronunciation">
  <h3>Pronunciation</h3>
  <p class="studio-muted">Respell a word that comes out wrong. It applies wherever the studio
    speaks, and subtitles keep the written form.</p>
  <form class="studio-row">
    <label>Written <input name="written" placeholder="Siobhan" maxlength="{MAX_CHARS}"></label>
    <label>Say it as <input name="spoken" placeholder="shiv-awn" maxlength="{MAX_CHARS}"></label>
    <button type="button" name="hear" class="studio-button">Hear</button>
    <button class="studio-button primary">Save entry</button>
  </form>
  <p class="studio-note error" role="alert" hidden></p>
  <ul hidden></ul>
</section>
"""


def build_dictionary(studio: Studio) -> gr.HTML:
    dictionary = studio.library.dictionary

    def entries() -> list[Entry]:
        return dictionary.entries()

    def put(written: str, spoken: str) -> None:
        dictionary.put(written, spoken)

    def remove(written: str) -> None:
        dictionary.delete(written)

    return widget("script-dictionary", _TEMPLATE, server_functions=[bridge(entries, put, remove)])
