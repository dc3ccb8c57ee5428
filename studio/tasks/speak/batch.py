"""Speaking a table of prompts into a folder. A later run makes only the files that have changed."""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from studio.actions import Action
from studio.audio.encode import check_encoding, format_of, write_audio
from studio.context import Context, Notice
from studio.errors import BadInput, BadTake
from studio.files import WINDOWS_DEVICES, write_text
from studio.tasks.file_results import FileResult
from studio.tasks.speak.enrol import result_for
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import SpeechPlan, plan_speech
from studio.tasks.speak.prompt_table import Prompt, read_prompts
from studio.tasks.speak.speech import pieces_of, plan_take, speak_plan
from studio.tasks.studio import Studio

# In the folder. For each file that was made: digests of what it was made from, and of its bytes.
MANIFEST = ".speech-studio-batch.json"
_FAULTS_SHOWN = 10
_LONGEST_NAME_BYTES = 255
_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]')
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z\d]{1,3}$")
# The notices that are about one row's text.
_ABOUT_A_ROW = ("language_unsupported", "needs_review", "text_left_out", "hyphens_joined")


@dataclass(frozen=True)
class BatchOptions:
    # For names without an extension, and for G.711 inside WAV.
    format: str | None = None
    rate: int | None = None
    # Replace files that this batch did not make, or that have been edited since.
    overwrite: bool = False


@dataclass(frozen=True)
class Item:
    line: int
    # Below the folder, with forward slashes.
    name: str
    path: Path
    format: str
    plan: SpeechPlan
    digest: str
    is_current: bool


class Batch:
    """Making one checks every row, and loads and writes nothing. Iterating it does the work."""

    def __init__(
        self,
        studio: Studio,
        table: Path,
        folder: Path,
        speech: SpeechOptions,
        options: BatchOptions,
        context: Context,
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise BadInput(f"{folder.name} is a file. Name a folder for the audio.")
        # Faults of the options are reported once, and not for every row.
        format_of(Path("file"), options.format or "wav")
        plan_speech(studio, speech)
        self._studio, self._folder, self._context = studio, folder, context
        self._speech, self._options = speech, options
        self._made = _read_manifest(folder / MANIFEST)
        self.items = self._checked(read_prompts(table, context), table.name)

    def __iter__(self) -> Iterator[FileResult]:
        """A row whose take goes wrong does not stop the others."""
        total, done = sum(not item.is_current for item in self.items), 0
        for item in self.items:
            if item.is_current:
                yield FileResult(item.path, "skipped")
                continue
            self._context.report(done / total, f"Making {item.name}, {done + 1} of {total}")
            done += 1
            try:
                self._make(item)
            except (BadTake, BadInput) as error:
                yield FileResult(item.path, "failed", error=f"Line {item.line}: {error}")
            else:
                yield FileResult(item.path, "written")

    def _make(self, item: Item) -> None:
        def notify(notice: Notice) -> None:
            about = f"{item.name}: " if notice.code in _ABOUT_A_ROW else ""
            self._context.notify(replace(notice, message=about + notice.message))

        context = Context(self._context.report, notify, self._context)
        speech = speak_plan(self._studio, item.plan, context, whole=True)
        write_audio(item.path, speech, item.format, self._options.rate or speech.rate)
        self._made[item.name] = [item.digest, _content_digest(item.path)]
        write_text(self._folder / MANIFEST, json.dumps(self._made), keep_if_locked=False)

    def _checked(self, prompts: list[Prompt], table: str) -> list[Item]:
        items: dict[str, Item] = {}
        folders: set[str] = set()
        faults = []
        for number, prompt in enumerate(prompts):
            self._context.check()
            if number % 100 == 99:
                self._context.report(number / len(prompts), f"Checking {table}")
            try:
                item = self._item(prompt)
                # Windows and macOS do not tell these spellings apart.
                key = unicodedata.normalize("NFC", item.name).casefold()
                if (first := items.setdefault(key, item)) is not item:
                    raise BadInput(f"Line {first.line} also makes {item.name}. Rename one.")
                above = {key[:at] for at, letter in enumerate(key) if letter == "/"}
                if key in folders or not items.keys().isdisjoint(above):
                    raise BadInput(f"{item.name} needs one name as a file and as a folder.")
                folders |= above
            except BadInput as error:
                faults.append(f"Line {prompt.line} of {table}: {error}")
        if len(faults) > _FAULTS_SHOWN:
            faults[_FAULTS_SHOWN:] = [f"{len(faults) - _FAULTS_SHOWN:,} more rows have faults."]
        if faults:
            raise BadInput("\n".join([*faults, "Nothing was made."]))
        return list(items.values())

    def _item(self, prompt: Prompt) -> Item:
        if prompt.fault:
            raise BadInput(prompt.fault)
        name, format = self._name_and_format(prompt.file)
        check_encoding(format, self._options.rate, None)
        path = self._folder / name
        if not path.resolve().is_relative_to(self._folder.resolve()):
            raise BadInput(f"A link leads {name} out of the folder. Choose another name.")
        if in_the_way := next((one.name for one in path.parents if one.is_file()), ""):
            raise BadInput(f"{in_the_way} is a file, so it cannot hold {name}. Rename one.")
        own = {key: value for key in ("voice", "language") if (value := getattr(prompt, key))}
        plan = plan_take(self._studio, replace(self._speech, **own), prompt.text, real_time=False)
        plan.check()
        pieces, clone = pieces_of(self._studio.library.dictionary, plan), plan.voice.clone
        made_from = (
            [(piece.spoken, piece.lead_s, piece.pause_s) for piece in pieces],
            plan.options.to_dict(),
            result_for(clone, plan.card) if clone else "",
            format,
            self._options.rate,
        )
        digest = hashlib.sha256(json.dumps(made_from, sort_keys=True).encode()).hexdigest()[:24]
        return Item(prompt.line, name, path, format, plan, digest, self._is_current(name, digest))

    def _name_and_format(self, given: str) -> tuple[str, str]:
        """Names follow Windows' rules everywhere, so that a table works on any system."""
        if not given:
            raise BadInput("It has no file name.")
        parts = [part for part in re.split(r"[/\\]", given) if part != "."]
        if ".." in parts or given[0] in "/\\" or re.match(r"[A-Za-z]:", given):
            raise BadInput(f"{given!r} is outside the folder. Give a name such as menu/hello.wav.")
        if not parts or any(map(_is_unusable, parts)):
            raise BadInput(
                f"{given[:80]!r} cannot be a file name. Keep it short, leave out "
                '< > : " | ? * and a final full stop, and avoid names such as CON and AUX.'
            )
        name, chosen = "/".join(parts), self._options.format
        if not _EXTENSION.search(name) and not name.lower().endswith(".mulaw"):
            name += f".{format_of(Path('file'), chosen or 'wav')}"
        return name, format_of(Path(name), chosen)

    def _is_current(self, name: str, digest: str) -> bool:
        """Raises if making the file would destroy something that cannot be made again."""
        if not os.path.lexists(path := self._folder / name):
            return False
        if not path.is_file():
            raise BadInput(f"{name} is a folder. Choose another name.")
        made_from, content = self._made.get(name, ("", ""))
        if made_from == digest and not self._options.overwrite:
            return True
        if content == _content_digest(path):
            return made_from == digest
        if self._options.overwrite:
            return False
        why = "has been edited since it was made" if content else "was not made from a table"
        hint = Action("hint", "To replace it, add --overwrite.")
        raise BadInput(f"{name} is already in the folder, and {why}. Move it away.", hint)


def _is_unusable(part: str) -> bool:
    too_long = len(part.encode(errors="replace")) + len(".mulaw.wav") > _LONGEST_NAME_BYTES
    forbidden = _FORBIDDEN.search(part) or WINDOWS_DEVICES.fullmatch(part)
    return not part or part[-1] in ". " or too_long or bool(forbidden)


def _content_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError as error:
        raise BadInput(f"Could not read {path.name}: {error.strerror}.") from error


def _read_manifest(path: Path) -> dict[str, list[str]]:
    """If it is missing or damaged, the folder's files count as someone else's."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {name: [made, got] for name, (made, got) in json.loads(path.read_bytes()).items()}
    return {}
