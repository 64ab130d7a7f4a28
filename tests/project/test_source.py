"""Faults that show only on another machine: an undeclared library, a pattern that old Pythons misread."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
SOURCES = sorted((ROOT / "src").rglob("*.py"))
MODULES_OF_EXTRAS = {"distributed", "milter", "pypff"}
# A possessive repeat of a group, or of a piece that is formatted in and so may be a group.
POSSESSIVE_GROUP = re.compile(r"(?:(?<!\\)\)|%[bs]|\{[A-Za-z_]\w*\})(?:[*+?]|\{[\w,{}]+\})\+")


def nodes(path):
    return ast.walk(ast.parse(path.read_bytes()))


def imported_modules():
    for path in SOURCES:
        for node in nodes(path):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def distribution(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_the_dependencies_are_exactly_what_is_imported():
    libraries = set(imported_modules()) - sys.stdlib_module_names - MODULES_OF_EXTRAS - {"sekisho"}
    providers = packages_distributions()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    imported = {distribution(providers.get(module, [module])[0]) for module in libraries}
    here = [each for each in declared if not (marker := Requirement(each).marker) or marker.evaluate()]
    assert imported == set(map(distribution, here))


@pytest.mark.parametrize(
    "pattern", ["(?:a|bc)*+", "(a)++", "(?:a:)?+", "(a){0,80}+", "{_GAP}{{1,8}}+", "%b*+"]
)
def test_possessive_groups_are_recognized(pattern):
    assert POSSESSIVE_GROUP.search(pattern)


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as in Debian 12, matches `(...)*+` wrongly. Write `(?>(...)*)`."""
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in SOURCES
        for node in nodes(path)
        if isinstance(node, ast.JoinedStr | ast.Constant) and POSSESSIVE_GROUP.search(ast.unparse(node))
    ]
    assert not found
