"""The zip file and XML of a Word document, read within limits. Nothing is extracted to disk."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from lxml import etree

from guardrail.io.word_xml import Element
from guardrail.types.errors import InputError

_MAX_FILE_MB, _MAX_UNPACKED_MB, _MAX_PART_MB, _MAX_PARTS = 100, 500, 32, 10_000
_MB = 1_000_000
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ID = re.compile(rb"""(?:\s|:)id\s*=\s*["'](\d{1,10})["']""")
_CONTENT_TYPES = "[Content_Types].xml"
_WAY_OUT = "open it in Word and save it again as .docx"


class Package:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with open(path, "rb") as file:
                data = file.read(_MAX_FILE_MB * _MB + 1)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        if len(data) > _MAX_FILE_MB * _MB:
            raise InputError(f"{path}: larger than {_MAX_FILE_MB} MB; remove its images or split it")
        if data.startswith(_COMPOUND_FILE):
            raise InputError(f"{path}: has a password, or is in Word's old format; save it as .docx with no password")
        with self._reading():
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        parts = self._zip.infolist()
        if len(parts) > _MAX_PARTS or sum(part.file_size for part in parts) > _MAX_UNPACKED_MB * _MB:
            raise InputError(
                f"{path}: too large: over {_MAX_PARTS:,} parts or {_MAX_UNPACKED_MB} MB unpacked; split it"
            )
        self._names = {part.filename for part in parts}
        # Other methods, which Word does not write, unpack without a bound.
        is_plain = all(part.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts)
        if len(self._names) != len(parts) or not is_plain:
            raise self.corrupt("its parts are repeated or packed in an unusual way")

    def corrupt(self, cause: str) -> InputError:
        return InputError(f"{self._path}: corrupt, or not a Word file: {cause}; {_WAY_OUT}")

    def related(self, source: str, kind: str, usual: str) -> str | None:
        """The name of the part of this `kind` that belongs to the part `source`, if there is one."""
        folder, listing = posixpath.dirname(source), _listing_of(source)
        links = self.parse(listing) if listing in self._names else ()
        targets = [link.get("Target", "") for link in links if link.get("Type", "").endswith(f"/{kind}")]
        names = (posixpath.normpath(posixpath.join(folder, target)).lstrip("/") for target in (*targets, usual))
        return next((name for name in names if name in self._names), None)

    def parse(self, name: str) -> Element:
        if self._zip.getinfo(name).file_size > _MAX_PART_MB * _MB:
            raise InputError(f"{self._path}: too large: {name} unpacks to over {_MAX_PART_MB} MB; split the document")
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(self._read(name), parser)
        except etree.XMLSyntaxError as error:
            raise self.corrupt(f"{name} is not valid XML, at line {error.lineno}") from None
        if root.getroottree().docinfo.internalDTD is not None:
            raise self.corrupt(f"{name} declares a DTD, which Word never does")
        return root

    def used_ids(self) -> set[int]:
        """The IDs in use in every part, since headers, endnotes, styles and comments have revisions too."""
        names = (name for name in self._names if name.endswith(".xml"))
        return {int(number) for name in names for number in _ID.findall(self._read(name))}

    def registered(self, name: str, source: str, kind: str) -> dict[str, Element]:
        """The package's own lists, with the part `name` in them as the `kind` of the part `source`."""
        listing = _listing_of(source)
        if not {listing, _CONTENT_TYPES, _listing_of("")} <= self._names:
            raise self.corrupt("its lists of parts are missing")
        links, types = self.parse(listing), self.parse(_CONTENT_TYPES)
        if not any(link.get("Type", "").endswith(f"/{kind}") for link in links):
            # The transitional and the strict format differ in this prefix.
            given = (link.get("Type", "") for link in self.parse(_listing_of("")))
            prefix = next((t for t in given if t.endswith("/officeDocument")), "").rpartition("/")[0]
            taken = {link.get("Id") for link in links}
            number = next(f"rId{n}" for n in range(1, len(taken) + 2) if f"rId{n}" not in taken)
            target = posixpath.relpath(name, posixpath.dirname(source) or ".")
            _add(links, "Relationship", Id=number, Type=f"{prefix}/{kind}", Target=target)
        if not any(entry.get("PartName") == f"/{name}" for entry in types):
            content_type = f"application/vnd.openxmlformats-officedocument.wordprocessingml.{kind}+xml"
            _add(types, "Override", PartName=f"/{name}", ContentType=content_type)
        return {listing: links, _CONTENT_TYPES: types}

    def with_parts(self, roots: Mapping[str, Element]) -> bytes:
        """A copy in which every other part keeps its bytes."""
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as archive:
            for part in dict.fromkeys([*self._zip.namelist(), *roots]):
                if part in roots:
                    data = etree.tostring(roots[part], xml_declaration=True, encoding="UTF-8", standalone=True)
                else:
                    data = self._read(part)
                archive.writestr(part, data)
        return copy.getvalue()

    def _read(self, name: str) -> bytes:
        # With a size, unpacking stops there even if the header lies; without one it does not.
        with self._reading(), self._zip.open(name) as part:
            return part.read(self._zip.getinfo(name).file_size + 1)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError):
            raise self.corrupt("it cannot be unzipped") from None


def _listing_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _add(parent: Element, name: str, **attributes: str) -> None:
    etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)
