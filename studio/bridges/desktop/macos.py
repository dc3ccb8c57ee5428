"""Typing on macOS, always by pasting, since programs may ignore the text of a Unicode keystroke."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_bool, c_double, c_long, c_uint8, c_uint16, c_uint64, c_ulong, c_void_p
from typing import Any

from studio.bridges.desktop.base import Key, output_of
from studio.errors import StudioError

_KEY_CODES = {"backspace": 51, "enter": 36}
# V's place on a US keyboard, which layouts without a v use for pasting.
_US_V = 9
# The Command key, in an event's flags and in UCKeyTranslate's modifiers.
_COMMAND_FLAG, _COMMAND_MODIFIER = 1 << 20, 1
# The hardware's event state, and the kinds of event that can move the cursor: clicks and keys.
_HARDWARE, _INPUT_EVENTS = 1, (1, 3, 10)
_UTF8 = 0x08000100
_TEXT = "public.utf8-plain-text"
# Clipboard managers do not record contents that have this flavour.
_TRANSIENT = "org.nspasteboard.TransientType"
# The system makes such flavours again from the others.
_TRANSLATED = 1 << 8

# Carbon brings Core Foundation, Core Graphics and the Pasteboard Manager with it.
_system = ctypes.CDLL("/System/Library/Frameworks/Carbon.framework/Carbon")

# For each item, its data by flavour.
Items = list[dict[str, bytes]]


def _call(name: str, result: Any, *arguments: Any) -> Any:
    """A pointer comes back as a `c_void_p`, so that it keeps its width when it is passed on."""
    function = getattr(_system, name)
    function.restype = result
    value = function(*arguments)
    return c_void_p(value) if result is c_void_p else value


def _succeeds(name: str, *arguments: Any) -> bool:
    return bool(_call(name, ctypes.c_int32, *arguments) == 0)


@contextmanager
def _released(reference: c_void_p) -> Iterator[c_void_p]:
    try:
        yield reference
    finally:
        if reference:
            _call("CFRelease", None, reference)


def _string(text: str) -> c_void_p:
    made: c_void_p = _call("CFStringCreateWithCString", c_void_p, None, text.encode(), _UTF8)
    return made


@contextmanager
def _pasteboard() -> Iterator[c_void_p]:
    with _released(_string("com.apple.pasteboard.clipboard")) as name, _released(c_void_p()) as it:
        if not _succeeds("PasteboardCreate", name, byref(it)):
            raise StudioError("The clipboard cannot be reached. Run this in a desktop session.")
        _call("PasteboardSynchronize", None, it)
        yield it


def _flavours(board: c_void_p, item: c_void_p) -> Iterator[tuple[str, bytes]]:
    with _released(c_void_p()) as flavours:
        if not _succeeds("PasteboardCopyItemFlavors", board, item, byref(flavours)):
            return
        for at in range(_call("CFArrayGetCount", c_long, flavours)):
            flavour = _call("CFArrayGetValueAtIndex", c_void_p, flavours, c_long(at))
            name, flags = ctypes.create_string_buffer(1024), ctypes.c_uint32()
            named = _call("CFStringGetCString", c_bool, flavour, name, c_long(len(name)), _UTF8)
            _succeeds("PasteboardGetItemFlavorFlags", board, item, flavour, byref(flags))
            if not named or flags.value & _TRANSLATED:
                continue
            with _released(c_void_p()) as data:
                if _succeeds("PasteboardCopyItemFlavorData", board, item, flavour, byref(data)):
                    size = _call("CFDataGetLength", c_long, data)
                    start = _call("CFDataGetBytePtr", c_void_p, data)
                    yield name.value.decode(), ctypes.string_at(start, size) if size else b""


class _Clipboard:
    def save(self) -> Items:
        items, count, item = [], c_ulong(), c_void_p()
        with _pasteboard() as board:
            _succeeds("PasteboardGetItemCount", board, byref(count))
            for number in range(1, count.value + 1):
                if _succeeds("PasteboardGetItemIdentifier", board, c_long(number), byref(item)):
                    items.append(dict(_flavours(board, item)))
        return items

    def restore(self, saved: Items) -> None:
        with _pasteboard() as board:
            _succeeds("PasteboardClear", board)
            _call("PasteboardSynchronize", None, board)
            for number, flavours in enumerate(saved, 1):
                for name, content in flavours.items():
                    made = _call("CFDataCreate", c_void_p, None, content, c_long(len(content)))
                    with _released(made) as data, _released(_string(name)) as kind:
                        _succeeds("PasteboardPutItemFlavor", board, c_void_p(number), kind, data, 0)

    def put(self, text: str) -> None:
        self.restore([{_TEXT: text.encode(), _TRANSIENT: b"1"}])
        if not self.holds(text):
            raise StudioError("The clipboard did not take the text. Try again.")

    def holds(self, text: str) -> bool:
        return [item.get(_TEXT) for item in self.save()] == [text.encode()]


def _key_of_v() -> int:
    """The key that gives v while Command is held. Dvorak, for one, moves it."""
    # The process learns of a change of layout through its run loop.
    mode = c_void_p.in_dll(_system, "kCFRunLoopDefaultMode")
    _call("CFRunLoopRunInMode", None, mode, c_double(0), False)
    wanted = c_void_p.in_dll(_system, "kTISPropertyUnicodeKeyLayoutData")
    with _released(_call("TISCopyCurrentKeyboardLayoutInputSource", c_void_p)) as source:
        if not (source and (data := _call("TISGetInputSourceProperty", c_void_p, source, wanted))):
            return _US_V
        layout, keyboard = _call("CFDataGetBytePtr", c_void_p, data), _call("LMGetKbdType", c_uint8)
        for code in range(128):
            dead_keys, length, typed = ctypes.c_uint32(), c_ulong(), (c_uint16 * 4)()
            pressed = code, 0, _COMMAND_MODIFIER, keyboard, 1
            results = byref(dead_keys), c_ulong(len(typed)), byref(length), typed
            if _succeeds("UCKeyTranslate", layout, *pressed, *results) and typed[0] == ord("v"):
                return code
    return _US_V


class MacOS:
    clipboards = (_Clipboard(),)

    def check(self) -> None:
        """Without the permission, keystrokes are dropped silently. This also asks for it."""
        if not _call("CGRequestPostEventAccess", c_bool):
            raise StudioError(
                "macOS did not allow typing. Allow the program that runs this in System Settings, "
                "Privacy & Security, Accessibility."
            )

    def type(self, text: str) -> bool:
        self.check()
        return False

    def press(self, key: Key, times: int = 1) -> None:
        code, flags = (_key_of_v(), _COMMAND_FLAG) if key == "paste" else (_KEY_CODES[key], 0)
        for down in (True, False) * times:
            with _released(_call("CGEventCreateKeyboardEvent", c_void_p, None, code, down)) as it:
                _call("CGEventSetFlags", None, it, c_uint64(flags))
                _call("CGEventPost", None, 0, it)
            time.sleep(0.003)

    def idle_s(self) -> float | None:
        since = "CGEventSourceSecondsSinceLastEventType"
        return float(min(_call(since, c_double, _HARDWARE, kind) for kind in _INPUT_EVENTS))

    def focus(self) -> object:
        return output_of(["lsappinfo", "front"], timeout_s=2)
