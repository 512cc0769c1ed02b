"""The closes that have been made. Their files are checked against their acts whenever they are read."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

import msgspec
import zstandard
from django.db.models import QuerySet

from bunkerflow.audit import trail, tree
from bunkerflow.audit.acts import ACTS
from bunkerflow.audit.acts import leaf as act_leaf
from bunkerflow.audit.models import AuditEntry
from bunkerflow.audit.published import NotSealedYet, Published
from bunkerflow.audit.tlog import notes
from landing.closes.models import ClosedFile
from landing.closes.pack import changes, checking, contents
from landing.closes.pack.changes import Books, Change
from landing.closes.pack.contents import Closed, Files, Manifest, Unsound
from landing.deals.refusals import NotFound, Refused


class Damaged(Refused):
    def __init__(self, month: str, cause: object) -> None:
        super().__init__("close_damaged", f"The stored close of {month} is damaged. {cause} Restore the database.")


class Close:
    def __init__(self, act: AuditEntry) -> None:
        self.act, self.month = act, act.subject.removeprefix(contents.subject(""))
        try:
            self.record = msgspec.json.decode(act.after, type=Closed)
        except msgspec.DecodeError:
            raise Damaged(self.month, f"Act {act.pk} cannot be read.") from None

    @cached_property
    def manifest(self) -> Manifest:
        try:
            manifest = checking.manifest_of(self._read, self.record)
        except Unsound as error:
            raise Damaged(self.month, error) from None
        stored = ClosedFile.objects.filter(month=self.month).exclude(name__in=[*manifest.files, contents.MANIFEST])
        if added := stored.values_list("name", flat=True).first():
            raise Damaged(self.month, f"{added!a} was added.")
        return manifest

    def file(self, name: str) -> bytes:
        try:
            return checking.listed_file(self._read, self.manifest, name)
        except Unsound as error:
            raise Damaged(self.month, error) from None

    def files(self) -> dict[str, bytes]:
        return {name: self.file(name) for name in self.manifest.files} | {
            contents.MANIFEST: self._read(contents.MANIFEST, checking.MOST_HEAD_BYTES)
        }

    def changes(self) -> list[Change]:
        return checking.read_changes(self.file(contents.CHANGES))

    def _read(self, name: str, most_bytes: int) -> bytes:
        stored = ClosedFile.objects.filter(month=self.month, name=name).values_list("content", flat=True).first()
        if stored is None:
            raise Unsound(f"{name} is missing.")
        with suppress(zstandard.ZstdError, TypeError):
            return zstandard.ZstdDecompressor().stream_reader(bytes(stored)).read(most_bytes + 1)
        raise Unsound(f"{name} cannot be read.")


def acts() -> QuerySet[AuditEntry]:
    """The latest first."""
    months = contents.subject("0"), contents.subject("9")  # a range can use the index, and a prefix cannot
    return AuditEntry.objects.filter(subject__range=months, action=contents.ACTION).order_by("-id")


def closes() -> dict[str, Close]:
    """By month, the earliest first. Raises `Damaged` unless each follows the one before."""
    stored = set(ClosedFile.objects.values_list("month", flat=True).distinct())  # first, since a close may commit
    found, previous = {}, None
    for close in map(Close, acts().reverse()):
        if (close.manifest.month, close.manifest.previous_manifest_sha256) != (close.month, previous):
            raise Damaged(close.month, "It does not follow the close before it.")
        found[close.month], previous = close, close.record.manifest_sha256
    _compare_with_log(list(found.values()))
    if orphans := stored - found.keys():
        raise Damaged(ascii(min(orphans))[1:-1], "It has files, but no act.")
    return found


def _compare_with_log(closes: Iterable[Close]) -> None:
    """An act that is not sealed yet has nothing to be compared with."""
    named = {ACTS.leaf_name(each.act.pk): each for each in closes}
    try:
        for name, proof in Published().proofs(named) if named else ():
            if proof.leaf != act_leaf(named[name].act):
                raise Damaged(named[name].month, "It is not as the audit log has it.")
    except (tree.Damaged, notes.Invalid, NotSealedYet) as error:
        raise Refused("log_damaged", f"{error} Run `bunkerflow audit verify`.") from None


def closed(closes: Mapping[str, Close], month: str) -> Close:
    if month not in closes:
        raise NotFound(f"{month} is not closed.")
    return closes[month]


def books(of: Iterable[Close]) -> Books:
    """Adds up closes, which must begin with the first."""
    fixed: Books = {}
    for close in of:
        changes.enter(fixed, close.changes())
    return fixed


def faults() -> Iterator[tuple[str, str]]:
    """Reads every stored file, for `audit verify`. That names a damaged log by itself."""
    try:
        for close in closes().values():
            close.files()
    except Refused as error:
        if isinstance(error, Damaged):
            yield "closes", str(error)


def add(record: Closed, files: Files, by: str) -> Close:
    """Call it in a transaction."""
    for name, content in files.items():
        ClosedFile.objects.create(month=record.month, name=name, content=zstandard.compress(content))
    return Close(trail.record(by, contents.ACTION, contents.subject(record.month), after=record))
