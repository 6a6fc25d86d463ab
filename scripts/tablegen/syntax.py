"""Turns an `AsmString` into the pieces that `isa`'s printer walks."""

import re

from .records import Record
from .slots import ABS, NEG, OP_SEL, OP_SEL_HI, SEXT, Operands, role_of

NO_BIT = 255
LISTS = {"OpSel": ("op_sel", OP_SEL), "OpSelHi": ("op_sel_hi", OP_SEL_HI), "NegLo": ("neg_lo", NEG),
         "NegHi": ("neg_hi", ABS)}  # fmt: skip
STYLES = {
    "U16ImmOperand": "Hex", "U32ImmOperand": "Hex", "SMEMOffset": "SignedHex", "Offset": "Offset",
    "FlatOffset": "Offset", "CPol": "CachePolicy", "Dim": "Dimension", "DPP8": "Dpp8", "DPPCtrl": "DppControl",
    "SDWADstUnused": "SdwaUnused", "ExpTgt": "ExportTarget", "InterpSlot": "InterpolationSlot",
    "InterpAttr": "Attribute", "InterpAttrChan": "Channel", "GPRIdxMode": "IndexMode", "OModSI": "OutputModifier",
    "SendMsg": "Message", "Swizzle": "Swizzle", "SWaitCnt": "WaitCounts", "DepCtr": "Dependencies",
    "SDelayALU": "Delay", "Hwreg": "HardwareRegister", "Endpgm": "Optional", "BitOp3": "TruthTable",
    "SDWADstSel": "SdwaSelect", "SDWASrc0Sel": "SdwaSelect", "SDWASrc1Sel": "SdwaSelect",
    "MatrixAFMT": "MatrixFormat", "MatrixBFMT": "MatrixFormat", "MatrixAScale": "MatrixScale",
    "MatrixBScale": "MatrixScale", "MatrixAScaleFmt": "MatrixScaleFormat", "MatrixBScaleFmt": "MatrixScaleFormat",
}  # fmt: skip
NUMBERS = {"DppBoundCtrl": "bound_ctrl", "DppFI": "fi", "BLGP": "blgp", "IndexKey8bit": "index_key",
           "IndexKey16bit": "index_key", "IndexKey32bit": "index_key"}  # fmt: skip
OP_SEL_PAIRS = re.compile(r"V_PERMLANEX?16(_VAR)?_B32")
OP_SEL_BYTES = re.compile(r"V_CVT_(PK_)?F32_[BF][FP]8_.*e64.*gfx12$")


class Syntax:
    """Builds one record's pieces. Literal text stands in quotes; the emitter interns it."""

    def __init__(self, record: Record, operands: Operands, flags: set[str]) -> None:
        self.record, self.operands, self.flags = record, operands, flags
        text = re.sub(r"\{(\w+)\}", r"\1", record.text("AsmString"))
        spelled = re.split(r"[ $]", text)[0]
        self.mnemonic = re.sub(r"(_e32|_e64|_dpp|_sdwa)+$", "", spelled)
        self.rest = text[len(self.mnemonic) :].rstrip().replace(" $cpol", "$cpol")

    def pieces(self) -> list[str]:
        pieces: list[str] = []
        for token in re.split(r"(\$\w+|\bvcc(?:_lo)?\b)", self.with_hidden_operands()):
            if token.startswith("$"):
                pieces += self.operand(token[1:])
            elif token.startswith("vcc"):
                pieces.append("Vcc")
            elif token:
                pieces.append(f'Text("{re.sub(" +", " ", token)}")')
        return pieces

    def suffix(self) -> str:
        flags, single = self.flags, "IsSingle" in self.record
        if "DPP" in flags:
            return "_e64_dpp" if "VOP3" in flags else "_dpp"
        if "SDWA" in flags:
            return "_sdwa"
        return "" if single else "_e64" if "VOP3" in flags else "_e32" if flags & {"VOP1", "VOP2", "VINTRP"} else ""

    def with_hidden_operands(self) -> str:
        """LLVM prints the encoding's suffix, an implied VCC and a buffer format from C++."""
        text, record = self.rest, self.record
        first = re.match(r"\$(\w+)", text)
        if first and re.search("VOPDst|VINTRPDst", self.operands.kinds[first[1]].text("PrintMethod")):
            text = f"{self.suffix()} {text}"
        if "vcc" not in text and "VOP3" not in self.flags and "::" not in text:
            if "VOPC" in self.flags and "VCC" in record.names("Defs"):
                text = text.replace(" ", " vcc, ", 1)
            elif "VCC" in record.names("Uses") and "VALU" in self.flags:
                text = re.sub(r"(\$src1\w*)", r"\1, vcc", text, count=1)
                text = text.replace("$vdst", "$vdst, vcc") if "VCC" in record.names("Defs") else text
        text = re.sub(r"\[?\$vaddr\w*(, \$vaddr\w*)*\]?", "$vaddrs", text) if "dim" in self.operands.kinds else text
        return text.replace("$format $soffset", " $soffset$format")

    def bit(self, source: str, bit: int) -> int:
        at = self.operands.modifier_bit(source, bit)
        return NO_BIT if at is None else at

    def modifier_list(self, method: str) -> str:
        word, bit = LISTS[method]
        sources = ["src0", "src1", "src2"]
        if not self.flags & {"IsWMMA", "IsSWMMAC"}:
            sources = sources[: max((n + 1 for n, s in enumerate(sources) if s in self.operands.kinds), default=0)]
        bits = [self.bit(source, bit) for source in sources]
        if bit == OP_SEL and OP_SEL_BYTES.match(self.record.name):
            bits = [self.bit("src0", OP_SEL), self.bit("src0", OP_SEL_HI)]
        elif bit == OP_SEL and OP_SEL_PAIRS.match(self.record.name):
            bits = bits[:2]
        elif bit == OP_SEL and "VOP3_OPSEL" in self.flags and {"vdst", "sdst"} & self.operands.kinds.keys():
            bits.append(self.bit("src0", OP_SEL_HI))
        usual = str(bit == OP_SEL_HI and "IsPacked" in self.flags).lower()
        return f'List("{word}", {len(bits)}, {bits + [NO_BIT] * (4 - len(bits))}, {usual})'

    def operand(self, name: str) -> list[str]:
        if name == "vaddrs":
            return ["ImageAddress"]
        kind, role = self.operands.kinds[name], role_of(name)
        printer = kind.text("PrintMethod")
        method = printer.removeprefix("print")
        if method in LISTS:
            return [self.modifier_list(method)]
        if method.endswith("InputMods"):
            source = name.removesuffix("_modifiers")
            bits = (NO_BIT, NO_BIT, self.bit(source, SEXT)) if "Int" in method else (
                self.bit(source, NEG), self.bit(source, ABS), NO_BIT)  # fmt: skip
            return [f"Source({role_of(source)}, {bits[0]}, {bits[1]}, {bits[2]})"]
        if name.endswith("_modifiers"):
            return [f"Operand({role_of(name.removesuffix('_modifiers'))})"]
        if role == "Imm":
            return ["Constant" if "KIMM" in kind.text("OperandType") else "Field(Imm, Style::Immediate)"]
        if name == "a16" and name not in self.operands.bits:
            return ['Text(" a16")'] if "_a16" in self.record.name else []
        if name not in self.operands.bits and name != "cpol":
            return [f"Operand({self.tied_role(name)})"] if "RegClass" in kind else []
        if method.startswith("ExpSrc"):
            return [f"Field({role}, Style::ExportSource)"]
        if "RegClass" in kind or "RegisterClassLike" in kind.classes or "BARRIER" in kind.text("OperandType"):
            return [f"Operand({role})"]
        return [self.field(kind, role, printer)]

    def tied_role(self, name: str) -> str:
        ties = re.findall(r"\$(\w+) = \$(\w+)", self.record.text("Constraints"))
        return role_of(next(a if b == name else b for a, b in ties if name in (a, b)))

    def field(self, kind: Record, role: str, printer: str) -> str:
        method = printer.removeprefix("print")
        if named := re.search(r'printNamed(Bit|Int)\(.*?"(\w+)"(.*?)\)', printer):
            if named[1] == "Bit":
                return f'Flag({role}, "{named[2]}")'
            return f'Number({role}, "{named[2]}"{named[3]})'
        if method == "BLGP" and re.match(r"V_MFMA_F64.*gfx940", self.record.name):
            return 'List("neg", 3, [61, 62, 63, 255], false)'
        if method in NUMBERS:
            return f'Number({role}, "{NUMBERS[method]}", false, false)'
        if method == "R128A16":
            return f'Flag({role}, "{"a16" if "dim" not in self.operands.kinds and "MIMG" in self.flags else "r128"}")'
        if kind.name == "VersionImm":
            return f"Field({role}, Style::Version)"
        if method == "Operand":
            style = "Decimal" if "PCREL" in kind.text("OperandType") else "Immediate"
            return f"Field({role}, Style::{style})"
        return f"Field({role}, Style::{'BufferFormat' if method == 'FORMAT' else STYLES[method]})"
