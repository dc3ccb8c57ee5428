"""Casting a project again once a voice for its language has been downloaded."""

from dataclasses import replace
from itertools import islice

from studio.documents.script import Chapter, Script
from studio.tasks.projects.casting import NARRATOR, cast_voices, narrator_voice, role
from studio.tasks.studio import Studio
from studio.text.language.scripts import base_language

_SAMPLE_LINES = 200


def follow_language(studio: Studio, project_id: str) -> None:
    """Nothing changes if the user chose the narrator's voice or language, or there is any audio."""
    projects = studio.library.projects
    project = projects.get(project_id)
    old = role(studio, project.voices, NARRATOR).options
    if old.voice or old.language or projects.takes.any(project_id):
        return
    opening = [row.line for row in islice(projects.rows(project), _SAMPLE_LINES)]
    voices = narrator_voice(studio, old, Script("", [Chapter("", opening)]))
    if not (language := base_language(voices[NARRATOR].get("language", ""))):
        return
    speakers = list(filter(None, project.voices))
    for name in speakers:
        own = role(studio, project.voices, name)
        if base_language(own.language) == language or studio.library.voices.find(own.voice):
            voices[name] = project.voices[name]
    voices = cast_voices(studio, voices, speakers, script=projects.script(project))
    with projects.locked(project_id) as now:
        if now.voices == project.voices:
            projects.configure(replace(now, voices=voices))
