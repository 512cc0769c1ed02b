"""What `doctor` reports. It needs no settings, since they may be what is wrong."""

from typing import Any, Literal, NamedTuple


class Finding(NamedTuple):
    name: str
    status: Literal["ok", "warning", "failed"]
    message: str


def to_json(findings: list[Finding]) -> dict[str, Any]:
    return {"ok": all(each.status != "failed" for each in findings), "checks": [each._asdict() for each in findings]}
