"""Puts the guidance and the examples of `examples.toml` into the OpenAPI document."""

import tomllib
from pathlib import Path
from typing import Any

Node = dict[str, Any]


def add(result: Node, **generation: Any) -> Node:
    """A postprocessing hook of drf-spectacular."""
    guide = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    result["info"]["description"] = guide["introduction"]
    result["tags"] = [{"name": name, "description": text} for name, text in guide["tags"].items()]
    for operations in result["paths"].values():
        for operation in operations.values():
            given = guide["operations"].get(operation["operationId"], {})
            _add_parameters(operation, given)
            _add_bodies(operation, given)
            _add_replies(operation, guide["errors"] | given.get("errors", {}), given.get("replies", {}))
            if needs := given.get("needs"):
                operation["description"] += f"\n\nTo try it, you need {needs}."
                operation["x-needs"] = needs
    result["paths"] = _in_order(result["paths"], list(guide["operations"]))
    return result


def _in_order(paths: Node, operation_ids: list[str]) -> Node:
    """Sorts the routes as their examples are, so that those work from the top of the page down."""

    def place(operation: Node) -> int:
        return [*operation_ids, operation["operationId"]].index(operation["operationId"])

    paths = {path: dict(sorted(each.items(), key=lambda pair: place(pair[1]))) for path, each in paths.items()}
    return dict(sorted(paths.items(), key=lambda pair: min(map(place, pair[1].values()))))


def _add_parameters(operation: Node, given: Node) -> None:
    for parameter in operation.get("parameters", []):
        if (value := given.get("parameters", {}).get(parameter["name"])) is not None:
            parameter["example"] = value
        elif parameter["in"] == "path" and (listing := given.get("listed_at")):
            parameter["description"] = f"Take it from the first item of `GET {listing}`."
            parameter["x-listed-at"] = listing


def _add_bodies(operation: Node, given: Node) -> None:
    if bodies := given.get("bodies"):
        operation["requestBody"]["content"]["application/json"]["examples"] = _named(bodies)
    if texts := given.get("texts"):
        # Swagger UI offers the first type, and can show no example of an attached file.
        typed = {"text/plain": {"schema": {"type": "string"}, "examples": _named(texts)}}
        operation["requestBody"]["content"] = typed | operation["requestBody"]["content"]


def _add_replies(operation: Node, errors: Node, replies: Node) -> None:
    for status, response in operation["responses"].items():
        if status in errors:
            code, message = errors[status]["code"], errors[status]["message"].format(scope=operation.get("x-scope"))
            error = {"code": code, "message": message}
            error["details"] = [{"field": "", **error, **each} for each in errors[status].get("details", [])]
            response["content"]["application/json"]["example"] = {"ok": False, "error": error}
        elif status in replies:
            response["content"]["application/json"]["example"] = {"ok": True, "data": replies[status]}


def _named(values: Node) -> Node:
    return {name: {"value": value} for name, value in values.items()}
