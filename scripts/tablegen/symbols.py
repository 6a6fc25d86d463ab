"""Names of hardware registers, messages and buffer formats, which LLVM keeps in C++ tables."""

import re
from collections.abc import Callable

from .processors import Processor


def generations(*numbers: int) -> Callable[[Processor], bool]:
    return lambda p: any(p.has(f"GFX{n}") for n in numbers)


CONDITIONS: dict[str, Callable[[Processor], bool]] = {
    "": lambda _: True,
    "isGFX9Plus": lambda _: True,
    "isNotGFX9Plus": lambda _: False,
    "isGFX940": lambda p: p.has("GFX940Insts"),
    "isGFX1250": lambda p: p.has("GFX1250Insts"),
    "isGFX10Before1030": lambda p: p.has("GFX10") and not p.has("GFX10_BEncoding"),
    "isGFX10_3_GFX11": lambda p: p.has("GFX10_BEncoding") and not p.has("GFX12"),
    "isNotGFX10Plus": generations(9),
    "isGFX10": generations(10),
    "isGFX11": generations(11),
    "isGFX12Plus": generations(12),
    "isGFX9_GFX10": generations(9, 10),
    "isGFX8_GFX9_GFX10": generations(9, 10),
    "isNotGFX11Plus": generations(9, 10),
    "isGFX10_GFX11": generations(10, 11),
    "isGFX11Plus": generations(11, 12),
    "isGFX9_GFX10_GFX11": generations(9, 10, 11),
    "isNotGFX12Plus": generations(9, 10, 11),
    "isGFX10Plus": generations(10, 11, 12),
}


def table(source: str, name: str) -> str:
    return re.split(rf"\b{name}\[\] = {{", source)[1].split("};")[0]


def numbered(source: str, defines: str, name: str, processors: list[Processor]) -> list[tuple[str, int, int]]:
    """(name, number, set of processors)"""
    numbers = dict(re.findall(r"\b(ID_\w+) = (\d+)", defines))
    rows = re.findall(r'\{\{"(\w+)"\},\s*(\w+)(?:,\s*(\w+))?\}', table(source, name))
    return [
        (text, int(numbers[symbol]), sum(CONDITIONS[condition](p) << n for n, p in enumerate(processors)))
        for text, symbol, condition in rows
    ]


def listed(source: str, name: str) -> list[str]:
    return re.findall(r'"(\w*)"', table(source, name))
