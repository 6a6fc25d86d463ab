"""The processors from gfx900 on, with their features."""

import re
from dataclasses import dataclass

from .records import Records

# The first feature that a processor has gives its family.
FAMILIES = {
    "GFX1250Insts": "Gfx125",
    "GFX12": "Rdna4",
    "SALUFloatInsts": "Rdna35",
    "GFX11": "Rdna3",
    "GFX10_3Insts": "Rdna2",
    "GFX10": "Rdna1",
    "GFX950Insts": "Cdna4",
    "GFX940Insts": "Cdna3",
    "GFX90AInsts": "Cdna2",
    "MAIInsts": "Cdna1",
    "GFX9": "Vega",
}

# LLVM's decoder tables in the order that it tries them, each with the feature that turns it on.
NAMESPACES = {
    "GFX10_B": "GFX10_BEncoding",
    "GFX950": "GFX950Insts",
    "GFX9_DL": "FmaMixInsts",
    "GFX940": "GFX940Insts",
    "GFX90A": "GFX90AInsts",
    "GFX8": "GFX9",
    "GFX9": "GFX9",
    "GFX10": "GFX10",
    "GFX1250": "GFX1250Insts",
    "GFX1250_FAKE16": "GFX1250Insts",
    "GFX12": "GFX12",
    "GFX12_FAKE16": "GFX12",
    "GFX11": "GFX11",
    "GFX11_FAKE16": "GFX11",
    "GFX11W64": "GFX11",
    "GFX12W64": "GFX12",
}


@dataclass(frozen=True)
class Processor:
    name: str
    machine: int
    family: str
    features: frozenset[str]

    def has(self, feature: str) -> bool:
        return "Feature" + feature in self.features

    def features_in_wave(self, lanes: int) -> frozenset[str] | None:
        """What the assembler sees in this wave size, or nothing if the processor lacks it."""
        if self.has(f"WavefrontSize{96 - lanes}"):
            return None
        true16 = ["FeatureRealTrue16Insts"] if self.has("GFX11Insts") else []
        return self.features | {f"FeatureWavefrontSize{lanes}", *true16}

    def namespaces(self) -> set[str]:
        found = {name for name, feature in NAMESPACES.items() if self.has(feature)}
        return found if self.has("GFX9") else found - {"GFX9_DL"}


def closure(records: Records, features: list[str]) -> frozenset[str]:
    return frozenset(features).union(*(closure(records, records[f].names("Implies")) for f in features))


def collect(records: Records, elf_header: str) -> list[Processor]:
    machines = dict(re.findall(r"EF_AMDGPU_MACH_AMDGCN_(\w+)\s*= (0x\w+)", elf_header))
    found = []
    for record in records.values():
        name = record.text("Name")
        if "ProcessorModel" in record.classes and re.match(r"gfx(9|1\d)", name):
            features = closure(records, record.names("Features"))
            family = next(family for feature, family in FAMILIES.items() if "Feature" + feature in features)
            found.append(Processor(name, int(machines[name.upper().replace("-", "_")], 16), family, features))
    return sorted(found, key=lambda p: ("generic" in p.name, not p.name.startswith("gfx9"), p.name))
