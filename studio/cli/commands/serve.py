"""`serve`: the page and the API."""

import signal
import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli.common import open_studio, progress, tell
from studio.errors import StudioError

if TYPE_CHECKING:
    from studio.tasks.studio import Studio


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    port: Annotated[int | None, typer.Option(help="If it is busy, the next free one.")] = None,
    host: Annotated[str | None, typer.Option(help="Beyond 127.0.0.1 needs STUDIO_API_KEY.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open the page.")] = False,
    api_only: Annotated[bool, typer.Option("--api-only", help="Serve no page.")] = False,
) -> None:
    """Run the page and the API."""
    from studio.server import Server

    # A shell starts a job in the background with SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), open_studio(port=port, host=host) as studio:
        server = Server(studio, page=not api_only)
        with server.running() as ended:
            if studio.settings.port not in (0, server.port):
                tell(f"Port {studio.settings.port} is busy, so the studio took {server.port}.")
            print(f"Speech Studio is running at {server.url} (Ctrl-C stops it)", flush=True)
            tell(*studio.catalog.problems())
            threading.Thread(target=_prepare, args=(studio,), daemon=True).start()
            if not (no_browser or api_only):
                webbrowser.open(server.url)
            while not ended.wait(0.5):
                pass


def _prepare(studio: "Studio") -> None:
    """Fetch the default models, resume interrupted work, and ready the speaker and listener."""
    from studio.tasks.listen import file_queue, recovery
    from studio.tasks.narrate import resume_interrupted

    downloads = studio.models.pull_missing()
    tell(*(f"{job.title} goes on." for job in resume_interrupted(studio)))
    recovery.start(studio)
    if transcribing := file_queue.advance(studio):
        tell(f"{transcribing.title} goes on.")
    for job in downloads:
        try:
            job.wait(progress)
            tell(f"{job.title}: done.")
        except StudioError as error:
            tell(str(error))
    try:
        tell(*map(str, studio.machine.plan.problems))
        if studio.chooser.ready("speak"):
            studio.workers.start(studio.chooser.choose("speak").card)
        for listener in studio.chooser.ready("live")[:1]:
            tell(*filter(None, [studio.checks.place(listener)]))
    except StudioError as error:
        tell(str(error))
