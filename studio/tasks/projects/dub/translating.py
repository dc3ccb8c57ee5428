"""Translating a voice-over's lines with the user's chat server or model."""

from collections.abc import Sequence
from dataclasses import replace

from studio.actions import Action
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.documents.script import Line
from studio.engines.protocols.chat import ChatRequest, Turn
from studio.errors import ModelUnavailable
from studio.models.facade import Models
from studio.models.installed import size_text
from studio.tasks.converse.completion import complete
from studio.tasks.converse.route import ConverseOptions, Route, choose_route, omni_models
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES

_SYSTEM = (
    "You translate a video's speech into {0}, a line at a time, for a voice-over. Answer each "
    "message with its {0} translation alone, about as long as the original. Never reply to it."
)
# Earlier lines are sent as context, so that pronouns can be resolved.
_CONTEXT_LINES = 3
_MAX_TOKENS = 600
_SMALL_MB = 3000


class Translator:
    def __init__(self, models: Models, route: Route, language: str) -> None:
        self._models, self._route, self._language = models, route, NAMES[language]

    def translated(self, lines: Sequence[Line], context: Context) -> list[Line]:
        done: list[Line] = []
        turns: list[Turn] = []
        failed: list[int] = []
        for number, line in enumerate(lines):
            context.report(number / len(lines), f"Translating into {self._language}")
            asked = Turn("user", line.written)
            text = self._answer((*turns[-2 * _CONTEXT_LINES :], asked), context)
            if any(map(str.isalnum, text)) and len(text) <= 5 * len(line.written) + 40:
                turns += [asked, Turn("assistant", text)]
                done.append(replace(line, written=text))
            else:
                failed.append(number + 1)
                done.append(line)
        if len(failed) == len(lines):
            raise ModelUnavailable(
                f"{self._route.name} gave no translation into {self._language}. Use a larger "
                "model, or subtitles that you have had translated."
            )
        chat_model = self._route.chat_model
        small = isinstance(chat_model, Card) and chat_model.size_mb < _SMALL_MB
        doubt = ", and is too small to do that well" if small else ""
        message = f"{self._route.name} translated the lines{doubt}. Have them checked."
        context.notify(Notice("machine_translation", message))
        if failed:
            message = (
                f"{len(failed)} of the lines got no usable translation and stay in the original "
                f"language. The first is line {failed[0]}."
            )
            context.notify(Notice("lines_untranslated", message))
        return done

    def _answer(self, turns: tuple[Turn, ...], context: Context) -> str:
        system = _SYSTEM.format(self._language)
        request = ChatRequest(turns, system, _MAX_TOKENS, 0, options={"temperature": 0.0})
        return " ".join(complete(self._models, self._route, request, context).text.split())


def missing_translator(studio: Studio, language: str) -> Notice | None:
    """What to do if there is no chat server or model. Nothing is loaded to find out."""
    models = studio.models
    if studio.settings.chat_url or omni_models(models) or models.candidates("chat"):
        return None
    message = (
        f"Translating text needs a chat model. For {NAMES[language]}, give subtitles that you "
        "have had translated, or add a chat server to the settings"
    )
    if (card := models.offers().get("chat")) is None:
        return Notice("no_translator", f"{message}.")
    message += f", or download {card.name} ({size_text(models.download_mb(card))})."
    return Notice("no_translator", message, Action("download", card.id))


def choose_translator(studio: Studio, language: str, context: Context) -> Translator:
    """Raises `ModelUnavailable` if there is no chat server or model."""
    if missing := missing_translator(studio, language):
        raise ModelUnavailable(missing.message, missing.action)
    route = choose_route(studio, ConverseOptions(speech=None), context)
    return Translator(studio.models, route, language)
