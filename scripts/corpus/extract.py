"""Find the AMDGPU code objects in a bare object, an offload bundle or a host ELF file.

This does not use rjitsu's own bundle reader, which the corpus is there to test.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from devtools import run

ELF_MAGIC = b"\x7fELF"
EM_AMDGPU = 224
BUNDLE_MAGIC = re.compile(b"__CLANG_OFFLOAD_BUNDLE__|CCOB")
PROCESSORS = {
    0x2C: "gfx900",
    0x2F: "gfx906",
    0x30: "gfx908",
    0x3F: "gfx90a",
    0x4C: "gfx942",
    0x4F: "gfx950",
    0x33: "gfx1010",
    0x36: "gfx1030",
    0x41: "gfx1100",
    0x4A: "gfx1151",
    0x4E: "gfx1201",
    0x49: "gfx1250",
}

# A bundle's entries, or its own bytes while it is still compressed.
Bundle = list[memoryview] | memoryview


def bundles(name: str, data: memoryview) -> list[tuple[str, Bundle]]:
    """Each bundle of a file, with a name. A bare code object counts as a bundle of one."""
    if data[:4] != ELF_MAGIC:
        return [(name, bundle) for bundle in _split(data)]
    if data[18] == EM_AMDGPU:
        return [(name, [data])]
    return [(f"{name}.{n:03}", bundle) for n, bundle in enumerate(_split(_fat_binary(data)))]


def code_objects(bundle: Bundle, targets: Sequence[str], work: Path) -> Iterator[tuple[str, str, memoryview]]:
    """The processor, xnack suffix and bytes of each entry that is for one of `targets`."""
    for elf in bundle if isinstance(bundle, list) else _decompress(bundle, targets, work):
        if elf[:4] == ELF_MAGIC and PROCESSORS.get(elf[48]) in targets:
            abi_version, xnack = elf[8], elf[49] & 3
            suffix = {2: ".xnack-off", 3: ".xnack-on"}.get(xnack, "") if abi_version >= 2 else ""
            yield PROCESSORS[elf[48]], suffix, elf


def _fat_binary(elf: memoryview) -> memoryview:
    table, count, names = struct.unpack_from("<Q12xHH", elf, 40)
    sections = [struct.unpack_from("<I20xQQ", elf, table + 64 * i) for i in range(count)]
    for name, offset, size in sections:
        if bytes(elf[sections[names][1] + name :][:12]) == b".hip_fatbin\0":
            return elf[offset : offset + size]
    return memoryview(b"")


def _split(data: memoryview) -> Iterator[Bundle]:
    end = 0
    while found := BUNDLE_MAGIC.search(data, end):
        start = found.start()
        if found[0] == b"CCOB":
            (version,) = struct.unpack_from("<H", data, start + 4)
            (size,) = struct.unpack_from("<I" if version == 2 else "<Q", data, start + 8)
            end = len(data) if version == 1 else start + size
            yield data[start:end]
            continue
        entries, at = [], start + 32
        for _ in range(struct.unpack_from("<Q", data, start + 24)[0]):
            offset, size, id_size = struct.unpack_from("<QQQ", data, at)
            at += 24 + id_size
            entries.append(data[start + offset : start + offset + size])
            end = max(end, at, start + offset + size)
        yield entries


def _decompress(bundle: memoryview, targets: Sequence[str], work: Path) -> list[memoryview]:
    (work / "bundle").write_bytes(bundle)
    bundler = "clang-offload-bundler-22", "--type=o", f"--input={work}/bundle"
    ids = [i for i in run(*bundler, "--list").split() if i.split("--")[-1].split(":")[0] in targets]
    outputs = [work / f"entry{n}" for n in range(len(ids))]
    if ids:
        run(*bundler, "--unbundle", "--targets=" + ",".join(ids), *(f"--output={o}" for o in outputs))
    return [memoryview(output.read_bytes()) for output in outputs]
