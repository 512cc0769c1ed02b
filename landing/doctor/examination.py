"""Every check that the settings call for, and those of the settings themselves."""

import os
from contextlib import suppress
from difflib import get_close_matches

from django.core.checks import registry
from django.core.exceptions import ImproperlyConfigured

from bunkerflow.management.base import CHECK_TAG
from bunkerflow.management.diagnosis import Finding
from bunkerflow.variables import VARIABLES
from ingestion import config
from landing.doctor import access, brokers, database, neighbours, stores
from landing.doctor.checking import Check, Doubt, run_all


def examine(seconds: float) -> list[Finding]:
    checks = [Check("Configuration", _configuration), Check("Variables", _spelling)]
    for provide in (database.checks, stores.checks, access.checks, brokers.checks, neighbours.checks):
        with suppress(ImproperlyConfigured):  # what the file names cannot be tried, and the first check says so
            checks += provide()  # keeps those that came before the error
    findings = run_all(checks, seconds)
    told = "".join(each.message for each in findings)
    return [*(Finding("Settings", "failed", each) for each in _refusals() if each not in told), *findings]


def _configuration() -> str:
    try:
        config.check()
    except ImproperlyConfigured as error:
        raise ImproperlyConfigured(f"{error} (Nothing that the file names was tried.)") from None
    if not (path := config.file_path()).exists():
        return f"There is no {path.absolute()}, so every source has the defaults."
    return f"{path.absolute()} is valid. Sources: {len(config.current().sources)}."


def _spelling() -> str:
    prefixes = ("BUNKERFLOW", "SERVICEBUS", "SERVICE_BUS")
    for name in sorted(name for name in os.environ if name.upper().startswith(prefixes) and name not in VARIABLES):
        if near := get_close_matches(name.upper(), VARIABLES, 1, cutoff=0.9):
            raise Doubt(f"{name} is set, but is no setting. Did you mean {near[0]}?")
    return f"Set: {', '.join(name for name in VARIABLES if os.environ.get(name, '').strip()) or 'none'}."


def _refusals() -> list[str]:
    """Returns all that would stop a start, where a start names only the first."""
    messages = []
    for check in registry.registry.get_checks():
        if CHECK_TAG in check.tags:
            try:
                messages += [each.msg for each in check(app_configs=None, databases=None) if each.is_serious()]
            except ImproperlyConfigured as error:
                messages.append(str(error))
    return sorted({" ".join(message.split()) for message in messages})
