"""Which models speak a language on this computer, and what to do if none does."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from studio.catalog import piper_index
from studio.catalog.cards import Card
from studio.engines.g2p import japanese_dictionary
from studio.errors import ModelUnavailable
from studio.files import discard, patiently, private_folder
from studio.jobs import Job, in_turn
from studio.models.installed import size_text
from studio.paths import COMMAND
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES, language_code
from studio.text.language.scripts import base_language


def speaks(card: Card, language: str) -> bool:
    return not card.languages or base_language(language) in map(base_language, card.languages)


def language_name(language: str) -> str:
    code = base_language(language)
    return NAMES.get(code) or piper_index.languages().get(code) or repr(language[:40])


def able(studio: Studio, language: str) -> list[Card]:
    """The models that can speak it now, best first."""
    cards = {card.id: card for card in studio.chooser.candidates("speak")}
    cards |= {card.id: card for card in studio.chooser.ready("speak")}
    found = [c for c in cards.values() if speaks(c, language) and not studio.chooser.has_failed(c)]
    return sorted(found, key=lambda card: card.slow_on_cpu and not studio.machine.plan.gpu)


def cloners(studio: Studio, language: str, live: bool = False) -> list[Card]:
    """The models that `auto` may take for a clone in this language, best first."""
    chooser = studio.chooser
    cards = [c for c in chooser.candidates("clone") if not (live and chooser.is_slow(c))]
    return [card for card in cards if speaks(card, language) and not chooser.has_failed(card)]


def downloads(studio: Studio, language: str) -> list[Card]:
    """The models that would speak it well on this computer, the handiest first."""
    suited = [c for c in studio.chooser.ranked("speak") if c.languages and speaks(c, language)]
    cards = [*suited, *piper_index.speaking(base_language(language))]
    cards = [c for c in cards if not studio.models.is_usable(c) and not studio.models.obstacle(c)]
    return sorted(cards, key=lambda card: (not card.default, card.engine != "piper"))


def offered(studio: Studio, language: str) -> list[Card]:
    """What speaks it now, and then all that could. `language` is a code or a name."""
    indexed = {name.casefold(): code for code, name in piper_index.languages().items()}
    code = indexed.get(language.casefold(), language)
    code = code if code in indexed.values() else language_code(language)
    cards = {card.id: card for card in [*able(studio, code), *downloads(studio, code)]}
    return list(cards.values())


def advice(studio: Studio, language: str, cloned: bool = False) -> str:
    """The way to have a language spoken. The page leaves out a sentence that gives a command."""
    name = language_name(language)
    if cloned and (way := cloning_advice(studio, language)):
        return way
    if cards := able(studio, language):
        card = cards[0]
        voices = [v for v in card.voices if base_language(v.language) == base_language(language)]
        if voices:
            return f"The voice {voices[0].name} ({voices[0].id}) of {card.name} speaks {name}."
        return f"{card.name} ({card.id}) speaks {name}."
    if cards := downloads(studio, language):
        return f"{cards[0].name} speaks it, {_to_download(studio, cards[0])}"
    return f"No model that runs on this computer speaks {name}."


def cloning_advice(studio: Studio, language: str) -> str:
    """The way to have a clone speak a language. Empty if there is none."""
    if cards := cloners(studio, language):
        return f"{cards[0].name} ({cards[0].id}) speaks {language_name(language)} in a clone."
    models = studio.models
    for card in studio.chooser.ranked("clone"):
        if speaks(card, language) and not (models.is_usable(card) or models.obstacle(card)):
            return f"{card.name} speaks it in a clone, {_to_download(studio, card)}"
    return ""


def _to_download(studio: Studio, card: Card) -> str:
    return (
        f"and is a download of {size_text(studio.models.download_mb(card))} on the System tab. "
        f"Or run `{COMMAND} models pull {card.id}`."
    )


def fetch_dictionary(studio: Studio, card: Card, language: str) -> None:
    """Wait for what the model needs in order to read this language."""
    cache_dir = studio.settings.cache_dir / "models" / card.id
    needed = card.engine == "kokoro" and base_language(language) == "ja"
    if not needed or japanese_dictionary.is_here(cache_dir):
        return
    if not studio.settings.auto_download:
        raise ModelUnavailable(japanese_dictionary.MISSING)
    title = f"Downloading the Japanese dictionary ({japanese_dictionary.SIZE_MB} MB)"

    def install(job: Job[None]) -> None:
        folder = japanese_dictionary.folder(private_folder(cache_dir))
        with in_turn(cache_dir / "japanese.lock", job.report, title):
            job.report(0.0, title)
            if not folder.is_dir():
                shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
                _pip(job, studio.scratch.path(), partial)
                patiently(lambda: partial.rename(folder))

    studio.jobs.start(title, install, "Japanese dictionary").wait(studio.models.on_wait)


def _pip(job: Job[None], spare: Path, target: Path) -> None:
    """Environments that uv or pipx made have no pip, so a `spare` one is made for the purpose."""
    python: str | Path = sys.executable
    flags = ("--no-deps", "--only-binary=:all:", "-q", "--no-input", "--disable-pip-version-check")
    try:
        if find_spec("pip") is None:
            _run(job, python, "-m", "venv", spare)
            python = spare / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        wanted = (f"--target={target}", *japanese_dictionary.PACKAGES)
        _run(job, python, "-m", "pip", "install", *flags, *wanted)
    finally:
        discard(spare)


def _run(job: Job[None], *command: str | Path) -> None:
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        job.on_cancel(process.kill)
        output = process.communicate()[0].decode(errors="replace").strip()
    job.report(0.1)
    if process.returncode:
        raise ModelUnavailable(
            f"Could not download the Japanese dictionary: {output.rpartition(chr(10))[2][:300]}. "
            "Check the network and try again, or install pyopenjtalk-plus beside the studio."
        )
