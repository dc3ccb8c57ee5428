"""`serve`: the page and the API."""

import signal
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli.common import open_studio, progress, tell, terminal_context
from studio.context import Context
from studio.errors import StudioError
from studio.startup import collection_paused

if TYPE_CHECKING:
    from studio.tasks.studio import Studio


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    port: Annotated[int | None, typer.Option(help="If it is busy, the next free one.")] = None,
    host: Annotated[str | None, typer.Option(help="Any but 127.0.0.1 needs an API key.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open the page.")] = False,
    api_only: Annotated[bool, typer.Option("--api-only", help="Serve no page.")] = False,
    wyoming: Annotated[
        int | None, typer.Option(metavar="PORT", help="Wyoming port for Home Assistant: 10300.")
    ] = None,
    wyoming_allow: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="An address that may use Wyoming.")
    ] = None,
) -> None:
    """Run the page and the API."""
    with collection_paused():
        from studio.cli.commands import build
        from studio.cli.forwarding.server import CommandServer
        from studio.server import Server

    # Restore the handlers, since a shell starts background jobs with SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    given = {"wyoming_port": wyoming, "wyoming_allow": ",".join(wyoming_allow or ()) or None}
    with suppress(KeyboardInterrupt), open_studio(port=port, host=host, **given) as studio:
        commands, server = CommandServer(studio, build), Server(studio, page=not api_only)
        with server.running() as ended, _wyoming(studio) as bridged, commands.running():
            if studio.settings.port not in (0, server.port):
                tell(f"Port {studio.settings.port} is busy, so the studio took {server.port}.")
            print(f"Speech Studio is running at {server.url} (Ctrl-C stops it)", flush=True)
            tell(*bridged, *_open_webui(studio, server.port), *studio.catalog.problems())
            threading.Thread(target=_prepare, args=(studio,), daemon=True).start()
            if not (no_browser or api_only):
                webbrowser.open(server.url)
            while not ended.wait(0.5):
                pass


@contextmanager
def _wyoming(studio: "Studio") -> Iterator[list[str]]:
    """Run the Wyoming server if the settings ask for it. Yields the message to print."""
    if (port := studio.settings.wyoming_port) is None:
        yield []
        return
    from studio.bridges.wyoming_server import WyomingServer

    bridge = WyomingServer(studio, port)
    with bridge.running():
        yield [f"Wyoming is on port {bridge.port}, for {', '.join(bridge.callers)}."]


def _open_webui(studio: "Studio", port: int) -> list[str]:
    from studio.api.compat.open_webui import base_path

    if not (key := studio.settings.api_key):
        return []
    scheme = "https" if studio.settings.ssl_certfile else "http"
    url = f"{scheme}://host.docker.internal:{port}{base_path(key.get_secret_value().encode())}"
    return [f"For Open WebUI in a container, the base URL is {url}"]


def _prepare(studio: "Studio") -> None:
    """Download the default models, resume interrupted work, and preload the TTS and ASR models."""
    from studio.tasks.listen import file_queue, recovery
    from studio.tasks.projects import resume_interrupted
    from studio.tasks.voices import refine

    downloads = studio.models.pull_missing()
    tell(*(f"Resumed: {job.title}" for job in resume_interrupted(studio)))
    tell(*(f"Resumed: {job.title}" for job in refine.resume_interrupted(studio)))
    recovery.start(studio)
    if transcribing := file_queue.advance(studio):
        tell(f"Resumed: {transcribing.title}")
    for job in downloads:
        try:
            job.wait(terminal_context())
            tell(f"{job.title}: done.")
        except StudioError as error:
            tell(str(error))
    try:
        tell(*map(str, studio.machine.plan.problems))
        if studio.models.ready("speak"):
            studio.models.start(
                studio.models.prepare(studio.models.select("speak"), Context(progress)).card
            )
        for listener in studio.models.ready("live")[:1]:
            studio.models.choose_device(listener, "main", terminal_context())
            if studio.settings.wyoming_port is not None:
                studio.models.start(listener, "live")
    except StudioError as error:
        tell(str(error))
