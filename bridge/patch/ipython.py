"""The IPython extension: `%load_ext bridge` and `%%bridge.profile`.

A cell magic's body cannot use `await`. So the cell is instead rewritten into a `with` block, which
IPython then runs like any other.
"""

import ast
import contextlib
from collections.abc import Iterator
from typing import Any

from bridge.core.profiling import profile
from bridge.patch.installation import install, uninstall

_MAGIC = "bridge.profile"
_MARK = "_bridge_profiles_this_cell_"
_THIS_MODULE = f"__import__('importlib').import_module({__name__!r})"


def show(value: object) -> None:
    from IPython.display import display

    if value is not None:
        display(value)


@contextlib.contextmanager
def shown_profile() -> Iterator[None]:
    with profile() as seen:
        try:
            yield
        finally:
            show(seen)


def _mark_cell(lines: list[str]) -> list[str]:
    first = next((number for number, line in enumerate(lines) if line.strip()), None)
    if first is None or lines[first].strip() != f"%%{_MAGIC}":
        return lines
    return [*lines[:first], f"{_MARK}\n", *lines[first + 1 :]]


class _WrapMarkedCell(ast.NodeTransformer):
    def visit_Module(self, node: ast.Module) -> ast.Module:
        if not node.body or ast.unparse(node.body[0]) != _MARK:
            return node
        body = node.body[1:] or [ast.Pass()]
        if isinstance(last := body[-1], ast.Expr):
            shower = ast.parse(f"{_THIS_MODULE}.show", mode="eval").body
            last.value = ast.copy_location(ast.Call(shower, [last.value], []), last)
        manager = ast.parse(f"{_THIS_MODULE}.shown_profile()", mode="eval").body
        node.body = [ast.copy_location(ast.With([ast.withitem(manager)], body), node.body[0])]
        return ast.fix_missing_locations(node)


def load(shell: Any) -> None:
    def magic(line: str, cell: str) -> None:
        """Run the cell, then show where each of its matrix products ran, and why."""
        if line.strip():
            raise TypeError(f"%%{_MAGIC} takes no arguments.")
        shell.run_cell(f"%%{_MAGIC}\n{cell}").raise_error()

    shell.register_magic_function(magic, "cell", _MAGIC)
    shell.input_transformers_cleanup.append(_mark_cell)
    shell.ast_transformers.append(_WrapMarkedCell())
    install()


def unload(shell: Any) -> None:
    uninstall()
    shell.magics_manager.magics["cell"].pop(_MAGIC, None)
    shell.input_transformers_cleanup.remove(_mark_cell)
    kept = [x for x in shell.ast_transformers if not isinstance(x, _WrapMarkedCell)]
    shell.ast_transformers[:] = kept
