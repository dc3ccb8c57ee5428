"""`mcp`, in a process of its own, through the official client."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from studio.audio.clip import Audio
from studio.tasks.listen.transcribe import transcribe
from tests.listening import MODEL, THURSDAY, scene
from tests.sound_card import RATE, device, microphone, needs_alsa
from tests.support import words


def assisting(home, talk, env=None):
    """Run `talk(call)`, where a call gives whether it worked, and its text."""
    env = {**os.environ, "STUDIO_HOME": str(home), **(env or {})}
    program = StdioServerParameters(command=sys.executable, args=["-m", "studio", "mcp"], env=env)

    async def session():
        async with Client(program) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"speak", "transcribe", "listen", "voices"}

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return not result.is_error, result.content[0].text

            await talk(call)

    asyncio.run(session())


def test_it_uses_the_running_studio_and_overwrites_nothing(studio, server, tmp_path):
    path = tmp_path / "résumé 1.mp3"

    async def talk(call):
        assert "bf_emma" in (await call("voices", language="en"))[1]
        assert await call("speak", text=THURSDAY, path=str(path)) == (True, f"Wrote {path}.")
        made = path.read_bytes()
        assert words((await call("transcribe", path=str(path)))[1]) == words(THURSDAY)
        for name, arguments, told in [
            ("speak", {"text": "Other.", "path": str(path)}, "never overwritten"),
            ("speak", {"text": "A.", "path": f"{tmp_path}/a.txt"}, ".wav"),
            ("speak", {"text": "A.", "path": f"{tmp_path}/a.wav", "voice": "x"}, "no voice"),
            ("transcribe", {"path": str(tmp_path)}, "no file"),
            ("listen", {}, "mcp_microphone"),
        ]:
            worked, text = await call(name, **arguments)
            assert not worked and told in text
        assert path.read_bytes() == made and list(tmp_path.iterdir()) == [path]

    # With no models of its own, only the running studio can have done the work.
    bare = {"STUDIO_WEIGHTS_DIR": str(tmp_path / "none"), "STUDIO_AUTO_DOWNLOAD": "false"}
    assisting(studio.settings.home, talk, bare)


@needs_alsa
def test_it_plays_and_if_allowed_listens(studio, server, tmp_path):
    async def say(call):
        assert await call("speak", text=THURSDAY) == (True, "It has been said.")

    async def listen(call):
        assert words((await call("listen", language="en"))[1]) == words(THURSDAY)

    assisting(studio.settings.home, say, device(tmp_path, f'file "{tmp_path}/played"'))
    played = Audio.from_pcm16((tmp_path / "played").read_bytes(), RATE)
    assert words(transcribe(studio, played, model=MODEL).text) == words(THURSDAY)
    with microphone(tmp_path, scene(studio, 0.3, THURSDAY)) as env:
        assisting(studio.settings.home, listen, env | {"STUDIO_MCP_MICROPHONE": "true"})


def test_its_own_studio_gives_way_to_one_with_a_key(studio, fresh_studio, serve_api, tmp_path):
    async def talk(call):
        assert "af_heart" in (await call("voices"))[1]
        bare = {"weights_dir": tmp_path / "none", "auto_download": False}
        serve_api(fresh_studio(api_key="a long secret", **bare), announce=True)
        assert await call("voices") == (True, "No matching voice is installed.")

    assisting(tmp_path / "home", talk)
