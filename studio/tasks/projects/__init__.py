"""Projects: books, scripts and voice-overs, synthesised a sentence at a time and then exported."""

from studio.tasks.projects.editing import create_project
from studio.tasks.projects.exporting import export
from studio.tasks.projects.narration import Narration, narrate_file, play_file
from studio.tasks.projects.rendering import pause, render, resume_interrupted

__all__ = [
    "Narration",
    "create_project",
    "export",
    "narrate_file",
    "pause",
    "play_file",
    "render",
    "resume_interrupted",
]
