"""Reads the text that `llvm-tblgen --print-records` writes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

EMPTY = ("0", "?", "[]", '""')


@dataclass
class Record:
    """One `def`. Fields that are zero, unset or empty are left out."""

    name: str
    classes: frozenset[str]
    fields: dict[str, str] = field(default_factory=dict)

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def text(self, key: str) -> str:
        return self.fields.get(key, "").strip('"')

    def names(self, key: str) -> list[str]:
        return re.findall(r"\w+", self.text(key))

    def bits(self, key: str) -> list[str]:
        """Each bit from the lowest up: `0`, `1`, `?` or `operand{index}`."""
        value = self.text(key)[2:-2]
        # A bit that TableGen could not fold belongs to a field that this encoding does not use.
        value = re.sub(r"!if\(!and\(.*?\), (?:\{.*? \}|\w+), \?\)\{\d+\}", "?", value)
        return value.split(", ")[::-1]

    def number(self, key: str) -> int:
        value = self.text(key)
        return int("".join(self.bits(key)[::-1]), 2) if value.startswith("{") else int(value or "0")


Records = dict[str, Record]


def read(lines: Iterable[str]) -> Records:
    """All definitions, and the class `InstSI`, which names the bits of `TSFlags`."""
    records: Records = {}
    current = None
    for line in lines:
        if line.startswith("  "):
            if current is not None:
                declaration, _, value = line.partition(" = ")
                if (value := value[:-2]) not in EMPTY:
                    current.fields[declaration.rsplit(" ", 1)[-1]] = value
        elif line.startswith(("def ", "class ")):
            head, _, classes = line.partition("//")
            name = re.split(r"[ <]", head)[1]
            wanted = name == "InstSI" or (line.startswith("def ") and "Pattern" not in classes.split())
            current = records.setdefault(name, Record(name, frozenset(classes.split()))) if wanted else None
    return records


def holds(dag: str, features: frozenset[str]) -> bool:
    """Evaluate an `AssemblerCondDag` such as `(all_of FeatureA, (not FeatureB))`."""
    stack: list[tuple[str, list[bool]]] = [("all_of", [])]
    for token in re.findall(r"\(\w+|\)|\w+", dag):
        if token.startswith("("):
            stack.append((token[1:], []))
        elif token == ")":
            operator, values = stack.pop()
            stack[-1][1].append({"all_of": all(values), "any_of": any(values), "not": not any(values)}[operator])
        else:
            stack[-1][1].append(token in features)
    return all(stack[0][1])
