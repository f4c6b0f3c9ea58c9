"""Imports point down only. CONTRIBUTING.md draws the layers."""

import ast
import re
from pathlib import Path

import pytest

import csom

PACKAGE = Path(csom.__file__).parent

# From the top. A part may import those on later lines, and none on its own line.
LAYERS = [
    "__init__ __main__",
    "cli",
    "io plot",
    "analysis",
    "metrics",
    "_som",
    "_documents _estimator _summary",
    "_training",
    "_map",
    "topology _data",
    "_search _storage _config",
    "_routes",
    "_plans",
    "_core",
    "_atomic _checks _extras _types",
]
DEPTHS = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}

# A notebook asks the estimator for its picture. The import is inside that call, and may fail.
UPWARD = {("_summary", "plot")}


def imported_names(node):
    """Yield the dotted names that code imports when it runs, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_names(child)


def imported_parts(path):
    source = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        names = imported_names(ast.parse(source))
    else:
        names = re.findall(r"^\s*(?:from|c?import) (csom[\w.]*)", source, re.MULTILINE)
    # A name taken from the top, such as csom.SOM, counts as importing __init__.
    parts = {[*name.split("."), ""][1] for name in names if name.split(".")[0] == "csom"}
    return {part if part in DEPTHS else "__init__" for part in parts - {"__version__"}}


def sources():
    for path in PACKAGE.rglob("*"):
        if path.suffix in (".py", ".pyx", ".pxd"):
            yield path.relative_to(PACKAGE).parts[0].removesuffix(".py"), path


def test_every_part_has_a_layer():
    assert {part for part, _ in sources()} == DEPTHS.keys()


@pytest.mark.parametrize("part", DEPTHS)
def test_imports_point_down(part):
    upward = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for owner, path in sources()
        if owner == part
        for other in imported_parts(path) - {part}
        if DEPTHS[other] <= DEPTHS[part] and (part, other) not in UPWARD
    ]
    assert not upward
