"""`Tab`, and the helpers that a tab is built with.

Gradio lays the page out and draws its plain fields. It runs no callbacks, since those tie a page
to one run of the server. Instead, `Page.answer` turns Python functions into routes for scripts.
"""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import gradio as gr
from fastapi import APIRouter, Body, Form, UploadFile
from pydantic import ConfigDict, ValidationError, validate_call

from studio.documents import MAX_FILE_MB
from studio.errors import BadInput, TooLarge
from studio.request_context import TheContext
from studio.tasks.studio import Studio
from studio.ui.uploads import Uploads
from studio.uploads import accepts_uploads, upload_name


class Page:
    def __init__(self, studio: Studio) -> None:
        self.studio = studio
        self.router = APIRouter(prefix="/studio/page", include_in_schema=False)
        self.uploads = Uploads(studio.scratch)

        @self.router.post("/upload")
        @accepts_uploads()
        def upload(file: UploadFile, upload: Annotated[str, Form()] = "") -> dict[str, str]:
            return {"upload": self.uploads.add(file.file, upload), "name": upload_name(file)}

        def admit(name: str, size: int, document: bool) -> None:
            """Refuse a file before it is sent. A browser shows no answer that comes mid-upload."""
            if document and size > MAX_FILE_MB * 2**20:
                limit_mb = MAX_FILE_MB
            elif size > studio.settings.max_upload_mb * 10**6:
                limit_mb = studio.settings.max_upload_mb
            else:
                return
            raise TooLarge(f"{name} is over the limit of {limit_mb} MB. Split it into parts.")

        def present(upload: str) -> bool:
            return upload in self.uploads

        self.answer("uploads", admit, present)

    def answer(self, group: str, *functions: Callable[..., object]) -> None:
        """Let scripts use `call("GROUP/NAME", {arguments})`, checked against the annotations.

        A function with a parameter named `context` is given the request's.
        """
        for function in functions:
            self.router.post(f"/{group}/{function.__name__}")(_route(function))


def _route(function: Callable[..., object]) -> Callable[..., Any]:
    checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)
    takes_context = "context" in inspect.signature(function).parameters

    def route(arguments: Annotated[dict[str, Any], Body()], context: TheContext) -> Any:
        if takes_context:
            arguments["context"] = context
        try:
            return checked(**arguments)
        except ValidationError as error:
            field = str(error.errors()[0]["loc"][-1]).replace("_", " ")
            raise BadInput(f"The {field} is not valid. Check it and try again.") from error

    return route


@dataclass(frozen=True)
class Tab:
    """`navigation.py` gives it its place."""

    id: str
    title: str
    # What the tab is for, in a few words.
    purpose: str
    build: Callable[[Page], None]


def html(markup: str = "", **options: Any) -> gr.HTML:
    """Static markup for a script to fill. Never put users' text in it, since it is not escaped."""
    return gr.HTML(html_template=markup, apply_default_css=False, **options)


def script(module: str) -> None:
    """Call `mount()` of assets/js/MODULE.js once the components before it have been rendered."""
    source = json.dumps(f"/studio/assets/js/{module}.js")
    # With a bare path, Chromium reuses the compiled script, and its origin, from another port.
    start = f"import(location.origin + {source}).then((module) => module.mount());"
    html(js_on_load=start, elem_classes="studio-script")
