"""Read the zip archives of XML behind EPUB, DOCX and ODT, without unpacking them to disk."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from studio.context import Notice
from studio.errors import BadInput, TooLarge
from studio.text.encoding import decode

MAX_EXPANDED_MB = 50
MAX_MEMBERS = 10_000
MAX_TAGS = 3_000_000


@contextmanager
def open_archive(path: Path, name: str) -> Iterator["Archive"]:
    try:
        with zipfile.ZipFile(path) as opened:
            yield Archive(opened, name)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RecursionError) as error:
        raise _damaged(name, str(error)) from None


def resolve(base: str, link: str) -> str:
    """Resolve a link found in the member `base` to a member name and any `#fragment`."""
    file, _, place = map(unquote, link.partition("#"))
    member = posixpath.normpath(posixpath.join(posixpath.dirname(base), file)) if file else base
    return f"{member}#{place}" if place else member


def _damaged(name: str, cause: str) -> BadInput:
    return BadInput(f"{name} is damaged or incomplete ({cause}). Download or save it again.")


class Archive:
    """Reads members, with one limit on their total expanded size to stop zip bombs."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.name = name
        self.members = set(archive.namelist())
        self.notices: list[Notice] = []
        self._archive = archive
        self._bytes_left = MAX_EXPANDED_MB * 2**20
        if len(self.members) > MAX_MEMBERS:
            raise TooLarge(f"{name} holds over {MAX_MEMBERS:,} files. Split it into parts.")

    def text(self, member: str) -> str:
        decoded = decode(self.data(member), f"{member} in {self.name}")
        # Style sheets are not read aloud, so their encoding does not matter.
        if not member.endswith(".css"):
            self.notices = self.notices or decoded.notices(self.name)
        return decoded.text

    def data(self, member: str) -> bytes:
        if member not in self.members:
            raise _damaged(self.name, f"{member} is missing")
        info = self._archive.getinfo(member)
        if info.flag_bits & 1:
            raise BadInput(f"{self.name} has a password. Save a copy without one.")
        # EPUB and DOCX allow only deflate. `zipfile` expands the other methods with no memory
        # bound.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _damaged(self.name, f"{member} has an unknown compression")
        self._bytes_left -= info.file_size
        if self._bytes_left < 0:
            raise TooLarge(
                f"{self.name} expands to over {MAX_EXPANDED_MB} MB of text. Split it into parts."
            )
        with self._archive.open(info) as stream:
            return stream.read(info.file_size)

    def picture(self, member: str) -> bytes:
        """An image's bytes, or empty bytes if it is missing or would exceed the size limit."""
        fits = member in self.members and self._archive.getinfo(member).file_size < self._bytes_left
        return self.data(member) if fits else b""

    def optional_xml(self, member: str) -> Element:
        """An empty element if the member is missing."""
        return self.xml(member) if member in self.members else Element("none")

    def xml(self, member: str) -> Element:
        """The parsed member, with namespaces dropped from tags and attributes."""
        text = self.text(member)
        if "<!ENTITY" in text:
            raise _damaged(self.name, f"{member} defines XML entities")
        if text.count("<") > MAX_TAGS:
            raise TooLarge(f"{self.name} has over {MAX_TAGS:,} XML tags. Split it into parts.")
        try:
            root = ElementTree.fromstring(text.lstrip())
        except ElementTree.ParseError as error:
            raise _damaged(self.name, f"{member}: {error}") from None
        local = cache(lambda name: name.rpartition("}")[2])
        for element in root.iter():
            element.tag = local(element.tag)
            # Reading `attrib` would allocate a dictionary for every element, so use `items()`.
            if given := element.items():
                element.attrib = {local(name): value for name, value in given}
        return root
