"""Prints mutmut's mutants of each function in the given files, as JSON. Runs in mutmut's environment, in this folder.

mutmut passes over decorated functions, such as properties and cached ones, so each is shown to it undecorated.
"""

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from mutmut.mutation.file_mutation import create_mutations


def functions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields the qualified name and the source of each function and method."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from functions(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.FunctionDef):
            node.decorator_list = []
            node.body = [each for each in node.body if not _is_docstring(each)] or [ast.Pass()]
            yield prefix + node.name, ast.unparse(node)


def _is_docstring(statement: ast.stmt) -> bool:
    """Also finds an attribute's, which mutmut would change as if it were code."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def mutants(source: str) -> list[str]:
    module, mutations, *_ = create_mutations("", source)
    return list(dict.fromkeys(module.deep_replace(each.original_node, each.mutated_node).code for each in mutations))


if __name__ == "__main__":
    found = [
        (path, name, source, mutants(source))
        for path in sys.argv[1:]
        for name, source in functions(ast.parse(Path(path).read_bytes()).body)
    ]
    json.dump(found, sys.stdout)
