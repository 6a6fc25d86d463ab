"""Which forms of different processors are the same operation, as far as LLVM's pseudo-instructions tell."""

import re

from .forms import Form

# Parts of a pseudo-instruction's name that tell the encoding or the addressing mode, not the operation.
ENCODING = re.compile(r"_(e32|e64|dpp8?|sdwa|t16|fake16|nosdst|vgprcd|mac(?=_)|twoaddr|agpr|w32|w64|f8_f8)(?=_|$)")
ADDRESSING = re.compile(r"_(saddr|st|svs|offen|idxen|bothen|offset|vbuffer|imm|sgpr|rtn|tfe|agpr|d2)(?=_|$)")


def from_pseudo(form: Form) -> str | None:
    pseudo = re.sub(r" (\$sdst, )?", "_", form.record.text("PseudoInstr").lower())
    if form.encoding == "Dual":
        return "v_dual"
    if not pseudo:
        return None
    if form.encoding in ("Smem", "Buffer", "TypedBuffer", "Flat", "Global", "Scratch"):
        return ADDRESSING.sub("", pseudo)
    return pseudo[:5] + ENCODING.sub("", pseudo[5:])


def operations(forms: list[Form]) -> list[str]:
    """Each form's operation. A form with no pseudo-instruction takes that of its namesake on the same processor."""
    named = [from_pseudo(form) for form in forms]
    namesakes: dict[str, list[tuple[int, str]]] = {}
    for form, operation in zip(forms, named, strict=True):
        if operation:
            namesakes.setdefault(form.mnemonic, []).append((form.modes, operation))
    return [
        operation or next((op for modes, op in namesakes.get(form.mnemonic, []) if modes & form.modes), form.mnemonic)
        for form, operation in zip(forms, named, strict=True)
    ]
