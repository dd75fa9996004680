"""Reads YAML into plain values that remember their lines.

Scalars stay the text that was typed, and the schema gives them their types. YAML's own guesses would
turn the password `0123` into 83, the time `19:00` into 1140 and the name `no` into false.
"""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from filterd.core.errors import ConfigError

MAX_BYTES = 1 << 20
MAX_DEPTH = 16
MAX_VALUES = 100_000

KeyPath = tuple[str | int, ...]


class YamlDocument:
    """A YAML file as plain `values`, with the line of each for error messages."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[KeyPath, int] = {}
        self._values_left = MAX_VALUES
        root = self._parse()
        self.values = (self._value(root, (), 0) if root else None) or {}

    def error(self, place: KeyPath, problem: str) -> ConfigError:
        """Returns an error that names this place's line, or that of the nearest one around it in the file."""
        while place and place not in self._lines:
            place = place[:-1]
        return self._error_at(self._lines.get(place), problem)

    def _error_at(self, line: int | None, problem: str) -> ConfigError:
        where = self._path if line is None else f"{self._path}, line {line + 1}"
        return ConfigError(f"{where}: {problem}")

    def _parse(self) -> yaml.Node | None:
        try:
            with self._path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise self._error_at(None, "it is larger than the limit of 1 MiB")
            root: yaml.Node | None = yaml.compose(content, yaml.SafeLoader)
        except OSError as error:
            raise self._error_at(None, str(error.strerror)) from None
        except yaml.reader.ReaderError:
            raise self._error_at(None, "it is not UTF-8 text") from None
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            raise self._error_at(mark.line if mark else None, _syntax_problem(error)) from None
        except RecursionError:
            raise self._error_at(None, f"it is nested deeper than {MAX_DEPTH} levels") from None
        return root

    def _value(self, node: yaml.Node, place: KeyPath, depth: int) -> Any:
        line = node.start_mark.line
        self._lines.setdefault(place, line)
        self._values_left -= 1
        if self._values_left < 0:
            raise self._error_at(line, f"it holds more than {MAX_VALUES} values, counting those of aliases")
        if depth > MAX_DEPTH:
            raise self._error_at(line, f"it is nested deeper than {MAX_DEPTH} levels")
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise self._error_at(line, "a value that starts with '!' needs quotes")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, index), depth + 1) for index, item in enumerate(node.value)]
        if node.tag.endswith(":null"):
            return None
        return re.sub(r"\$(\$?)\{(\w+)\}", lambda found: self._variable(found, line), node.value)

    def _mapping(self, node: yaml.MappingNode, place: KeyPath, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line
            if not isinstance(key, str):
                raise self._error_at(line, "a key must be plain text")
            if key == "<<":
                parents = value_node.value if isinstance(value_node, yaml.SequenceNode) else [value_node]
                for parent in parents:
                    if not isinstance(parent, yaml.MappingNode):
                        raise self._error_at(line, "'<<' takes the alias of a section")
                    inherited = self._value(parent, place, depth) | inherited
            elif node.flow_style and value_node.start_mark.index == value_node.end_mark.index:
                # The key is not named, since it may be the tail of a password.
                raise self._error_at(
                    line, "a key has no value; write `key: value`, and quote values with commas"
                )
            elif key in own:
                first = self._lines[*place, key] + 1
                raise self._error_at(line, f"{key!r} is given twice; it is also on line {first}")
            else:
                self._lines[*place, key] = line
                own[key] = self._value(value_node, (*place, key), depth)
        return inherited | own

    def _variable(self, found: re.Match[str], line: int) -> str:
        escaped, name = found.groups()
        if escaped:
            return found[0][1:]
        if name not in os.environ:
            raise self._error_at(line, f"the environment variable {name} is not set")
        return os.environ[name]


def _syntax_problem(error: yaml.MarkedYAMLError) -> str:
    """Describes a syntax error in words of our own.

    The parser's own text may quote the file, and so a password.
    """
    problem = error.problem or ""
    if r"'\t'" in problem:
        return "YAML does not allow a tab here; use spaces"
    mark = error.problem_mark
    if mark and "\xa0" in "".join((mark.buffer or "").splitlines()[max(0, mark.line - 2) : mark.line + 1]):
        return "there is a non-breaking space here or just above, as web pages have; use plain spaces"
    if "'`'" in problem:
        return "YAML does not allow a backtick here; remove Markdown's fences, or put quotes around the value"
    if "alias" in problem:
        return "no such anchor; a value that starts with '*' needs quotes"
    if "another document" in problem:
        return "a second YAML document starts here; the file must hold one"
    return "this is not valid YAML; check the indentation, and put quotes around values with punctuation"
