"""One form for each way that some processor encodes an instruction."""

import functools
import re
from dataclasses import dataclass

from . import slots
from .processors import NAMESPACES, Processor
from .records import Record, Records, holds
from .syntax import Syntax

# The first of LLVM's flags that a record has gives its encoding.
ENCODINGS = {
    "SOP1": "Sop1", "SOP2": "Sop2", "SOPC": "Sopc", "SOPK": "Sopk", "SOPP": "Sopp", "SMRD": "Smem", "DS": "Ds",
    "MUBUF": "Buffer", "MTBUF": "TypedBuffer", "FlatGlobal": "Global", "FlatScratch": "Scratch", "FLAT": "Flat",
    "MIMG": "Image", "VIMAGE": "Image", "VSAMPLE": "Image", "TENSOR_CNT": "Image", "EXP": "Export",
    "VINTERP": "Interpolation", "LDSDIR": "Interpolation",
}  # fmt: skip
FLAGS = {
    "TRANS": "TRANSCENDENTAL", "IsPacked": "PACKED", "SDWA": "SDWA", "FPAtomic": "FLOAT_ATOMIC",
    "IsAtomicRet": "ATOMIC RETURNS", "IsAtomicNoRet": "ATOMIC", "IsWMMA": "MATRIX", "IsSWMMAC": "MATRIX",
    "GWS": "GWS", "Gather4": "GATHER", "ASYNC_CNT": "ASYNC", "TENSOR_CNT": "TENSOR", "VOPC": "COMPARE",
}  # fmt: skip
SPELLED_FLAGS = {
    r" offen": "OFFEN", r" idxen": "IDXEN", r" tfe\b": "TFE", r"^v_s?mfma": "MATRIX", r"^v_cmp": "COMPARE",
    r" lds\b|^\w+_load_lds_|_to_lds|_from_lds": "LDS_DMA", r"^[sv]_(movrel|swaprel)": "INDEXED", r"\$dpp8": "DPP8",
    r"\$dpp_ctrl": "DPP", r" gds\b": "GDS", r"^v_dual_\w+\$": "WIDE_DUAL", r"v_(dual_)?dot": "DOT",
}  # fmt: skip
EXEC_LO = 126


@dataclass
class Form:
    record: Record
    mnemonic: str
    second: str
    encoding: str
    dwords: int
    mask: int
    bits: int
    slots: list[slots.Slot]
    image: str
    pieces: list[str]
    flags: frozenset[str]
    modes: int = 0  # bit 2n: processor n in wave64; bit 2n + 1: in wave32

    def rank(self) -> tuple[int, int, int, str]:
        """The first form that matches is the instruction."""
        namespace = list(NAMESPACES).index(self.record.text("DecoderNamespace"))
        return -self.record.number("Size"), namespace, -self.mask.bit_count(), self.record.name


def encoding_of(record: Record, llvm_flags: set[str]) -> str:
    if found := next((encoding for flag, encoding in ENCODINGS.items() if flag in llvm_flags), None):
        return found
    top = "".join(record.bits("Inst")[31:22:-1])
    if record.name.startswith("V_DUAL"):
        return "Dual"
    if top.startswith("0"):
        return {"0111111": "Vop1", "0111110": "Vopc"}.get(top[:7], "Vop2")
    if record.number("Size") == 4:
        return "Interpolation"
    return "Vop3p" if top.startswith(("110100111", "110011")) else "Vop3"


def flags_of(record: Record, llvm_flags: set[str]) -> frozenset[str]:
    flags = {ours for theirs in llvm_flags for ours in FLAGS.get(theirs, "").split()}
    flags |= {flag for pattern, flag in SPELLED_FLAGS.items() if re.search(pattern, record.text("AsmString"))}
    flags |= {flag for key, flag in (("mayLoad", "LOADS"), ("mayStore", "STORES")) if key in record}
    for key, verb in (("Uses", "READS"), ("Defs", "WRITES")):
        flags |= {f"{verb}_{name}" for name in record.names(key) if name in ("VCC", "EXEC", "SCC", "M0", "MODE")}
    if "@earlyclobber" in record.text("Constraints"):
        flags.add("EARLY_CLOBBER")
    return frozenset(flags)


def image_address(record: Record, records: Records) -> str:
    base = records.get(record.text("BaseOpcode"))
    if base is None or "BVH" in base or "dim" not in record.names("InOperandList"):
        return "None"
    gradients = "Half" if "G16" in base else "Full" if "Gradients" in base else "Absent"
    coordinates, level = (str(key in base).lower() for key in ("Coordinates", "LodOrClampOrMip"))
    return f"Some(ImageAddress({base.number('NumExtraArgs')}, {coordinates}, {level}, Gradients::{gradients}))"


def adjust_slots(form: Form, llvm_flags: set[str]) -> None:
    """What LLVM's records leave to its C++."""
    namespace = form.record.text("DecoderNamespace")
    for slot in form.slots:
        if slot.role == "Cpol" and "RETURNS" in form.flags and 0 not in slot.bits:
            slot.flip = 1
        elif slot.role == "Fi" and "DPP8" in form.flags:
            # The operand code 0xe9 or 0xea marks DPP8; the second one fetches inactive lanes.
            for bit, at in slot.bits.items():
                form.mask |= (bit > 1) << at
                form.bits |= (0xE9 >> bit & 1) << at
            slot.bits = {0: slot.bits[1]}
        elif slot.role == "Offset":
            scalar = form.encoding == "Smem" and not form.mnemonic.startswith("s_buffer")
            gfx12 = namespace.startswith("GFX12") and form.encoding != "Ds"
            if scalar or gfx12 or form.encoding in ("Global", "Scratch"):
                slot.type = "Signed"
        elif slot.role == "Vdst" and "INDEXED" in form.flags and slot.access == "Read":
            slot.access = "Modify"
        elif slot.role in ("Src0", "Src1") and form.mnemonic.endswith("f8f6f4"):
            slot.type = "Formatted"
        elif slot.role == "Vdata" and "dmask" in form.record.names("InOperandList"):
            slot.type = "ImageData"
        elif slot.role.startswith("Vaddr") and form.image != "None":
            slot.type = "ImageAddress"
    form.dwords = max([form.dwords] + [at // 32 + 1 for slot in form.slots for at in slot.bits.values()])
    form.dwords -= sum(slot.dwords for slot in form.slots if slot.role == "Imm")
    if form.dwords == 4 or "_ld_scale" in form.mnemonic:
        form.mask &= ~(0x1FF << 50)  # an unused source, which later assemblers fill otherwise
    # The assembler fills some unused fields with other than zero.
    unused = sum(1 << at for at, bit in enumerate(form.record.bits("Inst")) if bit == "?")
    if ("VOP3P" in llvm_flags and "_scale" not in form.mnemonic) or re.match("v_accvgpr_[rw]", form.mnemonic):
        form.bits |= unused & (1 << 14 | 3 << 59)
    if form.encoding == "Vop3" and form.mnemonic.startswith("v_cmpx"):
        form.bits |= unused & EXEC_LO


def make(record: Record, records: Records, flag_names: list[str]) -> Form:
    llvm_flags = {name for name, bit in zip(flag_names, record.bits("TSFlags"), strict=True) if bit == "1"}
    operands, encoding = slots.Operands.of(record, records), encoding_of(record, llvm_flags)
    gfx9 = not record.text("DecoderNamespace").startswith("GFX1")
    literals = not (llvm_flags & {"DPP", "SDWA"} or (gfx9 and encoding in ("Vop3", "Vop3p")))
    syntax = Syntax(record, operands, llvm_flags)
    second = re.search(r":: (\w+)", record.text("AsmString"))
    pattern = record.bits("Inst")[: 8 * record.number("Size")]
    form = Form(
        record=record,
        mnemonic=syntax.mnemonic,
        second=second[1] if second else syntax.mnemonic,
        encoding=encoding,
        dwords=record.number("Size") // 4,
        mask=sum(1 << at for at, bit in enumerate(pattern) if bit in ("0", "1")),
        bits=sum(1 << at for at, bit in enumerate(pattern) if bit == "1"),
        slots=slots.collect(record, operands, records, encoding, literals),
        image=image_address(record, records),
        pieces=syntax.pieces(),
        flags=flags_of(record, llvm_flags),
    )
    adjust_slots(form, llvm_flags)
    return form


def drop_hidden(forms: list[Form]) -> None:
    """A processor does not have a form whose every encoding is taken by an earlier one."""
    earlier: dict[int, dict[int, int]] = {}
    for form in forms:
        for mask, patterns in earlier.items():
            if mask & ~form.mask == 0:
                form.modes &= ~patterns.get(form.bits & mask, 0)
        patterns = earlier.setdefault(form.mask, {})
        patterns[form.bits & form.mask] = patterns.get(form.bits & form.mask, 0) | form.modes


def collect(records: Records, processors: list[Processor]) -> list[Form]:
    @functools.cache
    def modes(namespace: str, predicates: tuple[str, ...]) -> int:
        dags = [records[p].text("AssemblerCondDag") for p in predicates if "AssemblerMatcherPredicate" in records[p]]
        found = 0
        for number, processor in enumerate(processors):
            for wave32, lanes in enumerate((64, 32)):
                features = processor.features_in_wave(lanes)
                if features and namespace in processor.namespaces() and all(holds(dag, features) for dag in dags):
                    found |= 1 << 2 * number + wave32
        return found

    flag_names, forms = records["InstSI"].bits("TSFlags"), []
    for record in records.values():
        hidden = any(key in record for key in ("isPseudo", "isCodeGenOnly", "isAsmParserOnly"))
        if "Instruction" in record.classes and "Inst" in record and not hidden:
            namespace = record.text("DecoderNamespace").replace("AMDGPU", "GFX9")
            record.fields["DecoderNamespace"] = namespace
            # LLVM's disassembler takes AGPRs in memory instructions on processors that do not.
            predicates = record.names("Predicates") + ["isGFX90APlus"] * ("_agpr" in record.name)
            if available := modes(namespace, tuple(predicates)):
                forms.append(make(record, records, flag_names))
                forms[-1].modes = available
    forms.sort(key=Form.rank)
    drop_hidden(forms)
    return [form for form in forms if form.modes]
