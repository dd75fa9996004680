"""Holds what the code imports against what pyproject.toml declares."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# mitmproxy runs its addon in an environment of its own.
NEED_NO_INSTALLING = {"filterd", "tests", "benchmarks", "mitmproxy", *sys.stdlib_module_names}
USED_FOR_THEIR_DATA = {"nudenet", "tzdata"}
# The distributions of modules that need not be installed here.
PROVIDERS = {"ray": ["ray"], "scenedetect": ["scenedetect-headless"]}


def declared(*extras):
    lists = [PROJECT["dependencies"], *(PROJECT["optional-dependencies"][extra] for extra in extras)]
    requirements = [Requirement(line) for lines in lists for line in lines]
    return {canonicalize_name(requirement.name): requirement for requirement in requirements}


def imported(folder):
    """The distributions that the code in this folder imports, also within functions."""
    modules = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    providers = packages_distributions() | PROVIDERS
    return {canonicalize_name(providers.get(module, [module])[0]) for module in modules - NEED_NO_INSTALLING}


def test_the_source_imports_what_is_declared_and_nothing_else():
    assert imported("filterd") | USED_FOR_THEIR_DATA == set(declared("cluster"))


@pytest.mark.parametrize(("folder", "extras"), [("tests", ["test"]), ("benchmarks", ["bench"])])
def test_the_extras_hold_what_tests_and_benchmarks_import(folder, extras):
    assert imported(folder) <= set(declared(*extras))


@pytest.mark.parametrize("name", ["aioice", "aiomqtt", "aiortc", "amqtt"])
def test_a_library_whose_private_parts_are_used_is_held_to_its_minor_version(name):
    allowed, installed = declared()[name].specifier, Version(version(name))
    assert installed in allowed
    assert f"{installed.major}.{installed.minor + 1}" not in allowed
