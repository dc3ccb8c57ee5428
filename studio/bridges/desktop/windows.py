"""Typing on Windows, always by pasting. Some programs garble fast Unicode keystrokes."""

import ctypes
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import wintypes

from studio.bridges.desktop.base import Key
from studio.errors import StudioError

assert sys.platform == "win32"

# Virtual key codes, which shortcuts use whatever the layout's alphabet.
_KEYS = {"paste": (0x11, ord("V")), "backspace": (0x08,), "enter": (0x0D,)}
_KEY_UP, _MOVEABLE, _UNICODE_TEXT = 2, 2, 13
# These formats are handles and not memory. Windows makes a bitmap again from its DIB format.
_HANDLES = {2, 3, 9, 14, *range(0x80, 0x8F), *range(0x200, 0x400)}
_OPEN_S = 2.0

_user, _kernel = ctypes.WinDLL("user32"), ctypes.WinDLL("kernel32")
for _function in (
    *(_user.CreateWindowExW, _user.GetClipboardData, _user.SetClipboardData),
    *(_user.GetForegroundWindow, _kernel.GlobalAlloc, _kernel.GlobalLock),
):
    _function.restype = ctypes.c_void_p
_kernel.GlobalSize.restype = ctypes.c_size_t

# Keeps the contents out of the clipboard's history and out of the cloud.
_UNRECORDED = _user.RegisterClipboardFormatW("ExcludeClipboardContentFromMonitorProcessing")
# These refer to the program that owned the clipboard.
_OLE = {_user.RegisterClipboardFormatW(name) for name in ("DataObject", "Ole Private Data")}


class _LastInput(ctypes.Structure):
    _fields_ = (("size", wintypes.UINT), ("tick_ms", wintypes.DWORD))


class _Clipboard:
    def save(self) -> dict[int, bytes]:
        saved, format = {}, 0
        with _opened():
            while format := _user.EnumClipboardFormats(format):
                if format not in _HANDLES and format not in _OLE and (data := _read(format)):
                    saved[format] = data
        return saved

    def restore(self, saved: dict[int, bytes]) -> None:
        with _opened():
            _user.EmptyClipboard()
            for format, data in (saved | {_UNRECORDED: bytes(4)}).items():
                _write(format, data)

    def put(self, text: str) -> None:
        self.restore({_UNICODE_TEXT: _encoded(text)})

    def holds(self, text: str) -> bool:
        with _opened():
            # A block of memory may be larger than its contents.
            return _read(_UNICODE_TEXT).startswith(_encoded(text))


def _encoded(text: str) -> bytes:
    return (text.replace("\n", "\r\n") + "\0").encode("utf-16-le")


@contextmanager
def _opened() -> Iterator[None]:
    """Writing needs a window to own the clipboard. Another program may have it open briefly."""
    window = ctypes.c_void_p(_user.CreateWindowExW(0, "STATIC", None, *[0] * 5, *[None] * 4))
    deadline = time.monotonic() + _OPEN_S
    try:
        while not _user.OpenClipboard(window):
            if time.monotonic() > deadline:
                raise StudioError("Another program is holding the clipboard. Close it.")
            time.sleep(0.02)
        try:
            yield
        finally:
            _user.CloseClipboard()
    finally:
        _user.DestroyWindow(window)


def _read(format: int) -> bytes:
    handle = ctypes.c_void_p(_user.GetClipboardData(format))
    if not (handle and (address := _kernel.GlobalLock(handle))):
        return b""
    data = ctypes.string_at(address, _kernel.GlobalSize(handle))
    _kernel.GlobalUnlock(handle)
    return data


def _write(format: int, data: bytes) -> None:
    if not (handle := ctypes.c_void_p(_kernel.GlobalAlloc(_MOVEABLE, ctypes.c_size_t(len(data))))):
        raise MemoryError
    ctypes.memmove(_kernel.GlobalLock(handle), data, len(data))
    _kernel.GlobalUnlock(handle)
    if not _user.SetClipboardData(format, handle):
        _kernel.GlobalFree(handle)


class Windows:
    clipboards = (_Clipboard(),)

    def check(self) -> None:
        """It needs no program or permission."""

    def type(self, text: str) -> bool:
        return False

    def press(self, key: Key, times: int = 1) -> None:
        codes = _KEYS[key]
        strokes = [(code, 0) for code in codes] + [(code, _KEY_UP) for code in reversed(codes)]
        for code, flags in strokes * times:
            # Browsers and remote desktops also read the scan code.
            _user.keybd_event(code, _user.MapVirtualKeyW(code, 0), flags, None)

    def idle_s(self) -> float | None:
        last = _LastInput(ctypes.sizeof(_LastInput))
        if not _user.GetLastInputInfo(ctypes.byref(last)):
            return None
        # The tick count wraps around.
        return int(_kernel.GetTickCount() - last.tick_ms) % 2**32 / 1000

    def focus(self) -> object:
        return _user.GetForegroundWindow()
