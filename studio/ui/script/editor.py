"""The open project: its voices, its sentences, rendering and export."""

from dataclasses import replace

import gradio as gr
from pydantic import NonNegativeInt

from studio.catalog.presets import MAX_SPEED, MIN_SPEED
from studio.tasks.narrate import editing, exporting, rendering
from studio.tasks.narrate.casting import role
from studio.tasks.narrate.planning import plan
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio
from studio.ui.page import widget
from studio.ui.script import views
from studio.ui.script.bridge import bridge

_FORMATS = {"mp3": "MP3", "m4b": "M4B audiobook", "wav": "WAV", "flac": "FLAC", "opus": "Opus"}

_TEMPLATE = f"""
<div class="script-editor studio-stack" hidden>
  <section class="studio-card studio-stack" aria-label="Rendering">
    <div class="studio-row">
      <input name="title" class="script-title" aria-label="Title"
        maxlength="{editing.MAX_TITLE_CHARS}">
      <button type="button" name="render" class="studio-button primary">Render</button>
    </div>
    <progress aria-label="Sentences made" value="0"></progress>
    <div class="studio-row script-spread">
      <p class="script-status studio-muted" role="status"></p>
      <label><input type="checkbox" name="proof"> Listen to each sentence and redo bad ones</label>
    </div>
  </section>
  <div class="script-notes" role="alert"></div>
  <div class="script-columns">
    <section class="studio-card script-text" aria-label="Sentences">
      <div class="studio-row script-tools">
        <select name="chapter" aria-label="Chapter"></select>
        <input type="search" name="query" aria-label="Find words" placeholder="Find words">
        <label><input type="checkbox" name="toCheck"> <span>To check</span></label>
        <label><input type="checkbox" name="playOn"> Keep playing</label>
      </div>
      <ol class="script-lines"></ol>
      <div class="studio-row script-spread script-pager">
        <button type="button" name="earlier" class="studio-button">Previous</button>
        <span class="studio-muted"></span>
        <button type="button" name="later" class="studio-button">Next</button>
      </div>
    </section>
    <div class="studio-stack script-side">
      <section class="studio-card studio-stack" aria-label="Voices">
        <h3>Voices</h3>
        <div class="script-cast studio-stack" data-min="{MIN_SPEED}" data-max="{MAX_SPEED}"></div>
      </section>
      <section class="studio-card studio-stack" aria-label="Export">
        <h3>Export</h3>
        <div class="script-fields">
          <label>Format <select name="format">
            {"".join(f'<option value="{k}">{label}</option>' for k, label in _FORMATS.items())}
          </select></label>
          <label title="Loudness">LUFS <input type="number" name="loudness"
            value="{exporting.LOUDNESS:g}" min="{exporting.QUIETEST:g}" max="{exporting.LOUDEST:g}">
          </label>
        </div>
        <div class="studio-row">
          <button type="button" name="export" class="studio-button">Export audio</button>
          <button type="button" name="srt" class="studio-button" title="Subtitles">SRT</button>
          <button type="button" name="vtt" class="studio-button" title="Subtitles">VTT</button>
        </div>
        <p class="script-exported studio-muted" role="status"></p>
      </section>
      <button type="button" name="delete" class="studio-button danger">Delete project</button>
    </div>
  </div>
</div>
"""


def build_editor(studio: Studio) -> gr.HTML:
    """It fires `submit` when the list of projects has changed."""
    projects = studio.library.projects

    def outline(project: str) -> views.View:
        return views.outline(studio, plan(studio, project))

    def state(project: str, offset: NonNegativeInt, query: str, to_check: bool) -> views.View:
        return views.state(studio, projects.get(project), offset, query, to_check)

    def configure(project: str, title: str, proof: bool) -> None:
        editing.configure(studio, project, title, proof)

    def set_voice(project: str, speaker: str, voice: str, speed: float, instructions: str) -> None:
        old = role(studio, projects.get(project).voices, speaker).options
        own = studio.library.voices.find(voice)
        if (own.id if own else voice) != old.voice:
            old = SpeechOptions(voice=voice, normalise=old.normalise, seed=old.seed)
        options = replace(old, speed=speed, instructions=instructions)
        editing.set_voice(studio, project, speaker, options)

    def render(project: str) -> None:
        rendering.render(studio, project)

    def pause(project: str) -> None:
        rendering.pause(studio, project)

    def export(project: str, format: str, loudness: float) -> None:
        exporting.start_export(studio, project, format, loudness)

    def stop_export(project: str) -> None:
        if job := exporting.latest_export(studio, project):
            job.cancel()

    def delete(project: str) -> None:
        stop_export(project)
        editing.delete_project(studio, project)

    def edit(line: int, text: str, speaker: str) -> None:
        editing.edit_line(studio, line, text, speaker)

    def redo(line: int) -> None:
        editing.redo(studio, line)

    def pick(line: int, take: str) -> None:
        editing.pick(studio, line, take)

    def accept(take: str) -> None:
        projects.takes.accept(take)

    ask = bridge(
        *(outline, state, configure, set_voice, render, pause, export, stop_export, delete),
        *(edit, redo, pick, accept),
    )
    return widget("script", _TEMPLATE, server_functions=[ask])
