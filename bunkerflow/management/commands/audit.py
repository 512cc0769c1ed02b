from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bunkerflow.audit import trail, upkeep
from bunkerflow.audit.published import Published
from bunkerflow.audit.sealing import sealer
from bunkerflow.audit.tlog import notes
from bunkerflow.audit.verifying import verification
from bunkerflow.audit.verifying.verdict import Verdict
from bunkerflow.contract import jsontext
from bunkerflow.management import base


class Command(base.Command):
    help = "Prints the audit log's checkpoint and keys, verifies it, changes its key, or opens a new one."
    applies_configuration = False

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        checkpoint = actions.add_parser("checkpoint", help="seal what is waiting, and print the signed checkpoint")
        keys = actions.add_parser("keys", help="print the verifier keys, the latest first")
        verify = actions.add_parser("verify", help="check that the stored events and acts are the logged ones")
        verify.add_argument("--since", type=Path, metavar="CHECKPOINT_FILE", help="which the log must extend")
        verify.add_argument("--key", action="append", default=[], help="trust only this verifier key; repeatable")
        rotate = actions.add_parser("rotate", help="let a new key take over")
        rotate.add_argument("--reason", default="")
        restart = actions.add_parser("restart", help="open a new log that names the old, as after a restore")
        restart.add_argument("--reason", required=True)
        for action in checkpoint, keys, verify, rotate, restart:
            action.add_argument("--json", action="store_true", help="print the result as JSON")

    def run(self, **options: Any) -> None:
        try:
            if options["action"] == "verify":
                self._verify(options)
            else:
                self._act(options)
        except notes.Invalid as error:
            raise CommandError(str(error)) from None

    def _act(self, options: dict[str, Any]) -> None:
        if options["action"] == "restart":
            if not options["reason"].strip():
                raise CommandError("--reason is empty. Say why the old log ends.")
            upkeep.restart(trail.COMMAND_LINE, options["reason"])
        elif options["action"] == "rotate":
            upkeep.rotate(trail.COMMAND_LINE, options["reason"])
        else:
            sealer.catch_up()
        log = Published()
        document: dict[str, Any]
        if options["action"] in ("keys", "rotate"):
            document, text = log.keys_json(), "\n".join(map(str, log.keys))
        else:
            document = {"origin": log.checkpoint.origin, "treeSize": log.checkpoint.size, "checkpoint": log.note}
            text = log.note
        self.stdout.write(jsontext.dumps(document).decode() if options["json"] else text)

    def _verify(self, options: dict[str, Any]) -> None:
        trusted = list(map(notes.Verifier.parse, options["key"]))
        with verification.verify(_note_in(options["since"]) if options["since"] else "", trusted) as verdict:
            (self._print_json if options["json"] else self._print_text)(verdict)
            if verdict.count:
                raise CommandError(f"The audit log does not verify. Findings: {verdict.count:,}.")

    def _print_json(self, verdict: Verdict) -> None:
        """Writes piece by piece, since there may be millions of findings."""
        self.stdout.write(jsontext.dumps(verdict.summary()).decode().removesuffix("}") + ',"findings":[', ending="")
        for index, finding in enumerate(verdict.findings()):
            self.stdout.write(("," if index else "") + jsontext.dumps(finding).decode(), ending="")
        self.stdout.write("]}")

    def _print_text(self, verdict: Verdict) -> None:
        for finding in verdict.findings():
            text = f"{finding.problem}: {finding.message}"
            self.stdout.write(text if text.isprintable() else ascii(text))
        figures = "Leaves: {treeSize:,}. Pending: {pending:,}. Pruned: {pruned:,}. Withdrawn: {withdrawn:,}."
        self.stdout.write(figures.format_map(verdict.summary()))
        if not verdict.count:
            self.stdout.write("Nothing that was sealed has been changed or removed, and nothing was added.")


def _note_in(path: Path) -> str:
    """Reads a checkpoint as a shell or an editor may have saved it."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            note = file.read(notes.MOST_BYTES + 1).strip() + "\n"
        notes.read(note)
    except (OSError, notes.Invalid) as error:
        raise CommandError(f"Cannot use {path}: {getattr(error, 'strerror', error)}") from None
    return note
