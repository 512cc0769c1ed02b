"""Prints docs/reference.md from the code: `python -m scripts.reference > docs/reference.md`."""

import argparse
import os
import re
import sys
import tempfile
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

import django
from django.core.management import get_commands, load_command_class

from bunkerflow.contract.fields import FIELDS
from bunkerflow.database import schema
from bunkerflow.variables import VARIABLES
from bunkerflow.web import metrics

_ROOT = Path(__file__).parent.parent
_PACKAGES = ("bunkerflow", "ingestion", "landing", "sources")
_RAISED_CODE = re.compile(
    r'\b(?:(?:ApiError|Problem|Refusal|__init__)\(\s*[^,()]+,|BadValue\(|FileRefused\()\s*"([a-z_]+)"'
)


def main() -> None:
    print("# Reference\n\nGenerated from the code by `python -m scripts.reference`.")
    _settings()
    _commands()
    _fields()
    _metrics()
    _codes()


def _settings() -> None:
    print("\n## Settings\n\nEnvironment variables. [Object storage](lakehouse.md#object-storage) has its own.")
    rows = ((name, meaning, default and f"`{default}`") for name, (meaning, default) in VARIABLES.items())
    _table(["Variable", "Meaning", "Default"], rows)


def _commands() -> None:
    print("\n## Commands\n\n`bunkerflow X` is `python manage.py X`. Logs and progress go to standard error.")
    for name, app in sorted(get_commands().items()):
        if app.startswith(_PACKAGES):
            parser = load_command_class(app, name).create_parser("bunkerflow", name)
            print(f"\n### {name}\n\n{parser.description}")
            _table(["Argument", "Meaning"], _arguments(parser))


def _arguments(parser: argparse.ArgumentParser, prefix: str = "") -> Iterator[tuple[str, str]]:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                yield choice.dest, choice.help
                yield from _arguments(action.choices[choice.dest], f"{choice.dest} ")
        elif action.help not in (None, argparse.SUPPRESS) and action.dest not in ("help", "skip_checks"):
            yield prefix + (action.option_strings or [action.dest.upper()])[0], action.help


def _fields() -> None:
    print("\n## Fields of the payload")
    rows = (
        (
            field.name,
            ", ".join(field.other_names.split()) if field.is_read else "(worked out)",
            ", ".join(field.documents.split()) or "every trade",
        )
        for field in FIELDS
    )
    _table(["Field", "Also called", "On"], rows)


def _metrics() -> None:
    print("\n## Metrics\n\nThese cover all processes, and survive a restart. django-prometheus adds its own.")
    families = (family for collect in metrics.collectors for family in collect())
    rows = ((each.name + ("_total" if each.type == "counter" else ""), each.documentation) for each in families)
    _table(["Metric", "Meaning"], [("bunkerflow_database_up", metrics.DATABASE_UP), *rows])


def _codes() -> None:
    groups = tomllib.loads((_ROOT / "scripts/codes.toml").read_text("utf-8"))
    source = "".join(path.read_text("utf-8") for name in _PACKAGES[:-1] for path in (_ROOT / name).rglob("*.py"))
    described = {code for group in groups.values() for code in group}
    if unknown := set(_RAISED_CODE.findall(source)) - described:
        sys.exit(f"scripts/codes.toml lacks {', '.join(sorted(unknown))}.")
    if unused := [code for code in described if f'"{code}"' not in source]:
        sys.exit(f"scripts/codes.toml has {', '.join(sorted(unused))}, which the source does not.")
    print("\n## Codes\n\nThe [runbook](runbook.md) says what to do about each rejection.")
    for title, group in groups.items():
        print(f"\n### {title}")
        _table(["Code", "Meaning"], group.items())


def _table(headings: list[str], rows: Iterable[tuple[str, ...]]) -> None:
    if lines := [f"| `{name}` | {' | '.join(cells)} |" for name, *cells in rows]:
        print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", *lines, sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= dict.fromkeys(VARIABLES, "") | {"BUNKERFLOW_HOME": home}
        os.environ["DJANGO_SETTINGS_MODULE"] = "bunkerflow.settings"
        django.setup()
        schema.migrate()
        main()
