"""The zip archive that holds an .xlsx or .xlsb workbook's parts."""

import posixpath
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._members

    def open(self, path: str) -> IO[bytes]:
        return self._archive.open(self._members[path.lower()])

    def xml(self, path: str) -> ElementTree.Element:
        with self.open(path) as part:
            return ElementTree.parse(part).getroot()

    def links(self, book: str) -> dict[str, str]:
        """By id, the path of each part that the workbook refers to."""
        return {
            link.get("Id", ""): posixpath.normpath(posixpath.join("/xl", link.get("Target", ""))).lstrip("/")
            for link in self.xml(f"xl/_rels/{book}.rels")
        }
