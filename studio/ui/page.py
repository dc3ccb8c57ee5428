"""What a tab is, and what it is given to build with."""

import functools
import html
import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import gradio as gr

from studio.errors import StudioError
from studio.tasks.studio import Studio

F = TypeVar("F", bound=Callable[..., Any])


class Page:
    def __init__(self, studio: Studio, blocks: gr.Blocks, bar: gr.Tabs, banner: gr.Timer) -> None:
        self.studio, self.blocks = studio, blocks
        # Output `gr.Tabs(selected=ID)` to it to go to a tab.
        self.bar = bar
        # Output `gr.Timer(active=True)` to it after starting a download.
        self.banner = banner
        # The tab being built.
        self.tab: gr.Tab
        self.is_first = False
        # Components that a tab offers to later ones.
        self.shared: dict[str, Any] = {}

    def on_show(
        self, fn: Callable[..., Any], inputs: Sequence[Any] = (), outputs: Sequence[Any] = ()
    ) -> None:
        """Run `fn` each time the tab being built comes into view."""
        triggers = [self.tab.select, self.blocks.load] if self.is_first else [self.tab.select]
        gr.on(triggers, friendly(fn), list(inputs), list(outputs), show_progress="hidden")


@dataclass(frozen=True)
class Tab:
    id: str
    title: str
    order: int
    build: Callable[[Page], None]


@contextmanager
def _shown_as_toast() -> Iterator[None]:
    try:
        yield
    except StudioError as error:
        raise gr.Error(message(str(error)), duration=15, print_exception=False) from error


def friendly(fn: F) -> F:
    """Show a callback's `StudioError` to the user. Works on generators too."""

    @functools.wraps(fn)
    def plain(*args: Any, **kwargs: Any) -> Any:
        with _shown_as_toast():
            return fn(*args, **kwargs)

    @functools.wraps(fn)
    def generating(*args: Any, **kwargs: Any) -> Any:
        with _shown_as_toast():
            yield from fn(*args, **kwargs)

    return cast(F, generating if inspect.isgeneratorfunction(fn) else plain)


def escape(text: object) -> str:
    """Make text safe inside HTML, attributes and Gradio's templates."""
    return html.escape(str(text)).translate({ord(char): f"&#{ord(char)};" for char in "{}$`\\"})


def message(text: str) -> str:
    """One of the studio's messages as HTML, with its `commands` set as code."""
    parts = enumerate(text.split("`"))
    return "".join(f"<code>{escape(part)}</code>" if n % 2 else escape(part) for n, part in parts)


def note(text: str, kind: str = "info") -> str:
    """A boxed message: `info`, `warning` or `error`."""
    return f'<p class="studio-note {kind}">{message(text)}</p>'


def widget(module: str, template: str, **options: Any) -> gr.HTML:
    """Fixed HTML, run by `mount({element, props, trigger, watch, server})` in the script named."""
    source = json.dumps(f"/studio/assets/js/{module}.js")
    context = "{element, props, trigger, watch, server: typeof server === 'object' ? server : null}"
    script = f"import({source}).then((module) => module.mount({context}));"
    return gr.HTML(html_template=template, js_on_load=script, apply_default_css=False, **options)


def action_list(value: str = "", **options: Any) -> gr.HTML:
    """HTML from the server whose `data-action` buttons fire `click` with their `data-*` values."""
    return widget("actions", "${value}", value=value, **options)


def action(label: str, name: str, item: str, *, confirm: str = "", kind: str = "") -> str:
    """A button for an `action_list`. Its event has `.action` and `.item`."""
    return (
        f'<button type="button" class="studio-button {kind}" data-action="{name}" '
        f'data-item="{escape(item)}" data-confirm="{escape(confirm)}">{escape(label)}</button>'
    )
