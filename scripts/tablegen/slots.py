"""Where each operand and modifier of an instruction lies, and what it may hold."""

import re
from dataclasses import dataclass, field

from .records import Record, Records

RENAMED = {
    "vaddr0": "vaddr", "rsrc": "srsrc", "samp": "ssamp", "immX": "imm",
    "vdstX": "vdst", "src0X": "src0", "vsrc1X": "src1", "vsrc2X": "src2", "vsrc1Y": "src1Y", "vsrc2Y": "src2Y",
    "index_key_8bit": "index_key", "index_key_16bit": "index_key", "index_key_32bit": "index_key",
}  # fmt: skip
TYPES = {
    "INT16": "I16", "FP16": "F16", "BF16": "Bf16", "INT32": "I32", "FP32": "F32", "INT64": "I64", "FP64": "F64",
    "V2INT16": "PackedI16", "V2FP16": "PackedF16", "V2BF16": "PackedBf16", "V2INT32": "PackedI32",
    "V2FP32": "PackedF32", "SPLAT": "SplatF16", "KIMM16": "F16", "KIMM32": "F32", "KIMM64": "F64",
}  # fmt: skip
VECTOR, ACCUMULATOR, LITERAL, LITERAL64 = 256, 512, 255, 254
NEG, ABS, OP_SEL, OP_SEL_HI, SEXT = range(5)  # the bits of LLVM's `srcN_modifiers`


def camel(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def role_of(operand: str) -> str:
    return camel(RENAMED.get(operand, operand))


@dataclass
class Slot:
    role: str
    bits: dict[int, int] = field(default_factory=dict)  # bit of the value -> bit of the instruction
    flip: int = 0
    accepts: list[str] = field(default_factory=list)
    type: str = "Bits"
    dwords: int = 0
    access: str = "Read"
    half: str = "Whole"

    def runs(self) -> list[tuple[int, int, int]]:
        """(first instruction bit, length, first value bit); no run crosses a word."""
        runs: list[tuple[int, int, int]] = []
        for to, at in sorted(self.bits.items()):
            if runs and at % 32 and (runs[-1][0] + runs[-1][1], runs[-1][2] + runs[-1][1]) == (at, to):
                runs[-1] = (runs[-1][0], runs[-1][1] + 1, runs[-1][2])
            else:
                runs.append((at, 1, to))
        return runs


@dataclass
class Operands:
    """The operands of one instruction record."""

    kinds: dict[str, Record]
    outputs: set[str]
    bits: dict[str, dict[int, int]]

    @staticmethod
    def of(record: Record, records: Records) -> "Operands":
        outs, ins = (re.findall(r"(\w+):\$(\w+)", record.text(key)) for key in ("OutOperandList", "InOperandList"))
        kinds = {name: records[kind] for kind, name in outs + ins}
        bits: dict[str, dict[int, int]] = {}
        for at, bit in enumerate(record.bits("Inst")):
            name, _, index = bit.partition("{")
            if name in kinds:
                bits.setdefault(name, {})[int(index[:-1] or 0)] = at
        # Image addresses past the first follow the instruction, a byte each.
        for name in kinds:
            if name not in bits and (extra := re.fullmatch(r"vaddr(\d+)", name)):
                bits[name] = {bit: 56 + 8 * int(extra[1]) + bit for bit in range(8)}
        return Operands(kinds, {name for _, name in outs}, bits)

    def modifier_bit(self, source: str, bit: int) -> int | None:
        return self.bits.get(source + "_modifiers", {}).get(bit)


def register_class(kind: Record, records: Records) -> Record | None:
    if "RegClass" in kind:
        return records[kind.text("RegClass")]
    return kind if "RegisterClassLike" in kind.classes else None


def register_slot(slot: Slot, kind: Record, registers: Record, literals: bool) -> None:
    decoder, operand_type = kind.text("DecoderMethod"), kind.text("OperandType")
    files = {"SGPR": "SCALAR", "VGPR": "VECTOR", "AGPR": "ACCUMULATOR"}
    slot.accepts = [file for prefix, file in files.items() if "Has" + prefix in registers]
    if registers.name.startswith("VS_"):
        slot.accepts = ["SCALAR", "VECTOR"]
    if "SDWASrc" in decoder:
        slot.flip = VECTOR  # the ninth bit says "scalar" here
    elif 8 not in slot.bits and "SCALAR" not in slot.accepts:
        slot.flip = VECTOR
    if slot.accepts == ["ACCUMULATOR"]:
        slot.flip |= ACCUMULATOR
    elif 9 not in slot.bits and "ACCUMULATOR" in slot.accepts:
        slot.accepts.remove("ACCUMULATOR")
    if "_REG_I" in operand_type:
        slot.type = TYPES[operand_type.rsplit("_", 1)[1]]
        slot.accepts += ["INLINE"] * ("NOINLINE" not in operand_type)
        slot.accepts += ["LITERAL"] * (literals and "_REG_IMM_" in operand_type)
    # A class's name tells its width; its `Size` does not always.
    width = 32 if "Align2_RegOp" in kind.name else int(re.findall(r"\d+", registers.name)[0])
    slot.dwords = (width + 31) // 32
    if registers.name in ("SReg_1", "SReg_1_XEXEC"):
        slot.type = "SdwaMask" if "SDWA" in decoder else "Mask"
    if "Lo128" in decoder:
        slot.half = "InNumber"
    if "VOPDDstY" in decoder:
        slot.type = "OppositeBank"


def modifier_role(source: str, bit: int, at: int, encoding: str, packed: bool) -> tuple[str, int]:
    """LLVM keeps one word of modifiers for each source. We keep one field for each kind, a bit for each source."""
    if encoding in ("Vop3", "Vop3p") and at % 64 in (11, 12, 13, 14, 59, 60) and bit in (OP_SEL, OP_SEL_HI):
        if at % 64 > 14:
            return "OpSelHi", at % 64 - 59
        return ("OpSelHi", 2) if at % 64 == 14 and encoding == "Vop3p" else ("OpSel", at % 64 - 11)
    role = ["Neg", "NegHi" if packed else "Abs", "OpSel", "OpSel", "Sext"][bit]
    return role + "Y" * ("Y" in source), 3 if bit == OP_SEL_HI else int(re.findall(r"\d", source)[0])


def collect(record: Record, operands: Operands, records: Records, encoding: str, literals: bool) -> list[Slot]:
    ties = re.findall(r"\$(\w+) = \$(\w+)", record.text("Constraints"))
    tied = {name for pair in ties for name in pair}
    slots: dict[str, Slot] = {}
    for name, kind in operands.kinds.items():
        role, bits = role_of(name), operands.bits.get(name, {})
        if role == "Imm":  # always present, in the literal's place
            wide = "64" in kind.text("OperandType")
            kind_of_value = TYPES.get(kind.text("OperandType").rsplit("_", 1)[1], "I32")
            slots[role] = Slot(role, {}, LITERAL64 if wide else LITERAL, ["LITERAL"], kind_of_value, 1 + wide)
        elif name.endswith("_modifiers"):
            for bit, at in bits.items():
                role, index = modifier_role(name, bit, at, encoding, "$neg_hi" in record.text("AsmString"))
                slots.setdefault(role, Slot(role)).bits[index] = at
        elif bits or role == "Cpol":
            slot = slots[role] = Slot(role, dict(bits))
            if registers := register_class(kind, records):
                register_slot(slot, kind, registers, literals)
                # LLVM types every 16-bit float in SDWA as f16, but an inline constant follows the opcode.
                if slot.type == "F16" and "_BF16_sdwa" in record.name:
                    slot.type = "Bf16"
                slot.access = "Modify" if name in tied else "Write" if name in operands.outputs else "Read"
                selector = ("src0", OP_SEL_HI) if name == "vdst" else (name, OP_SEL)
                halves = re.search(r"VGPR_16(?!_Lo)|T16<", kind.text("DecoderMethod"))
                if halves and (selected := operands.modifier_bit(*selector)) is not None:
                    slot.half = f"At({selected})"
            elif "SPLIT_BARRIER" in kind.text("OperandType"):
                slot.accepts, slot.type, slot.dwords = ["INLINE"], "I32", 1
    return sorted(slots.values(), key=lambda slot: not slot.accepts)
