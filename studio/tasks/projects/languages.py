"""Whether a project's voices speak its text's language, known before any audio is made."""

from studio.context import Notice
from studio.errors import BadInput, NotFound
from studio.library.projects import Project
from studio.tasks.projects.casting import NARRATOR
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import check_language, plan_speech
from studio.tasks.studio import Studio

_SAMPLE_LINES, _SAMPLE_CHARS = 200, 2000


def language_warnings(studio: Studio, project: Project) -> list[Notice]:
    """One notice for each kind of problem, with a download as its action if that would fix it."""
    found: dict[object, Notice] = {}
    for speaker, sample in _samples(studio, project).items():
        try:
            plan = plan_speech(studio, SpeechOptions(**project.voices[speaker]))
            notices = (
                [plan.refusal] if plan.refusal else check_language(studio.models, plan, sample)
            )
        except NotFound:
            # The takes of a model that has left the catalog can still be exported.
            continue
        except BadInput as error:
            notices = [Notice.of_error(error)]
        for notice in notices:
            found.setdefault((notice.code, notice.action), notice)
    return list(found.values())


def _samples(studio: Studio, project: Project) -> dict[str, str]:
    """The opening words of each voice."""
    samples: dict[str, str] = {}
    for row in studio.library.projects.page(project.id, 0, _SAMPLE_LINES)[0]:
        speaker = row.line.speaker if row.line.speaker in project.voices else NARRATOR
        samples[speaker] = f"{samples.get(speaker, '')} {row.line.written}"[:_SAMPLE_CHARS]
    return samples
