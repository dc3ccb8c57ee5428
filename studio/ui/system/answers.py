"""The routes that the System tab's scripts call."""

from typing import Any

from studio.context import Notice
from studio.errors import BadInput
from studio.tasks.system import preferences
from studio.ui.page import Page
from studio.ui.system import views
from studio.workers.wire import Priority


def answer_system(page: Page) -> None:
    studio, models = page.studio, page.studio.models

    def state(language: str = "") -> views.View:
        return views.state(studio, language)

    def download(model: str) -> None:
        models.pull(models.card(model))

    def cancel(model: str) -> None:
        if job := models.pulling(models.card(model)):
            job.cancel()

    def retry(model: str) -> None:
        """Repair the files and clear the check results. Unload first, so that it starts afresh."""
        unload(model)
        download(model)

    def load(model: str) -> None:
        studio.models.load(models.card(model))

    def unload(model: str) -> None:
        studio.models.unload(models.card(model))

    def unload_worker(model: str, priority: Priority) -> None:
        models.unload(models.card(model), priority)

    def remove(model: str) -> None:
        models.remove(models.card(model))

    def log(model: str) -> str:
        return studio.models.log_tail(models.card(model).id)

    def attach(model: str, urls: str, key: str) -> list[Notice]:
        if not model:
            raise BadInput("Choose the model that the server runs.")
        given = urls.replace(",", " ").split()
        return studio.models.attach(models.card(model), given, key)

    def detach(model: str) -> None:
        studio.models.detach(models.card(model))

    def settings() -> views.View:
        return {"now": preferences.preferences(studio.settings), "gpus": views.gpus(studio)}

    def change(values: dict[str, Any]) -> list[Notice]:
        return preferences.change(studio, values)

    page.answer("system", state, download, cancel, retry, load, unload, unload_worker, remove, log)
    page.answer("system", attach, detach, settings, change)
