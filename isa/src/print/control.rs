//! The packed immediates of program-control instructions as text.

use std::fmt::{self, Formatter};

use super::join;
use crate::generated::symbols::{HARDWARE_REGISTERS, MESSAGES};
use crate::{Feature, Processor};

fn symbol(table: &[(&'static str, u8, u64)], number: u32, processor: &Processor) -> Option<&'static str> {
    table.iter().find(|row| u32::from(row.1) == number && row.2 >> processor.number() & 1 != 0).map(|row| row.0)
}

/// Prints `name(value)` for the counters that wait, or for all if none does. Each is (name, value, maximum).
fn counters(f: &mut Formatter, all: &[(&str, u32, u32)]) -> fmt::Result {
    let idle = all.iter().all(|(_, value, maximum)| value == maximum);
    let shown = all.iter().filter(|(_, value, maximum)| idle || value != maximum);
    join(f, " ", shown.map(|(name, value, _)| fmt::from_fn(move |f| write!(f, "{name}({value})"))))
}

pub(super) fn wait_counts(f: &mut Formatter, value: u32, processor: &Processor) -> fmt::Result {
    let lgkm_maximum = if processor.generation() == 9 { 15 } else { 63 };
    let (vm, exp, lgkm) = match processor.generation() {
        9 | 10 => (value & 15 | value >> 14 << 4, value >> 4 & 7, value >> 8 & lgkm_maximum),
        _ => (value >> 10, value & 7, value >> 4 & 63),
    };
    counters(f, &[("vmcnt", vm, 63), ("expcnt", exp, 7), ("lgkmcnt", lgkm, lgkm_maximum)])
}

pub(super) fn dependencies(f: &mut Formatter, value: u32, processor: &Processor) -> fmt::Result {
    let fields = [
        ("depctr_hold_cnt", 7, 1),
        ("depctr_sa_sdst", 0, 1),
        ("depctr_va_vdst", 12, 15),
        ("depctr_va_sdst", 9, 7),
        ("depctr_va_ssrc", 8, 1),
        ("depctr_va_vcc", 1, 1),
        ("depctr_vm_vsrc", 2, 7),
    ];
    let first = usize::from(!processor.has(Feature::GFX10_BEncoding));
    if fields[first..].iter().fold(value, |rest, (_, shift, maximum)| rest & !(maximum << shift)) != 0 {
        return write!(f, "{value:#x}");
    }
    counters(f, &fields.map(|(name, shift, maximum)| (name, value >> shift & maximum, maximum))[first..])
}

pub(super) fn delay(f: &mut Formatter, value: u32) -> fmt::Result {
    let cause = |id: u32| match id {
        1..=4 => format!("VALU_DEP_{id}"),
        5..=7 => format!("TRANS32_DEP_{}", id - 4),
        8 => "FMA_ACCUM_CYCLE_1".into(),
        9..=11 => format!("SALU_CYCLE_{}", id - 8),
        _ => "/* invalid instid value */".into(),
    };
    let skip = |count: u32| match count {
        1 => "NEXT".into(),
        2..=5 => format!("SKIP_{}", count - 1),
        _ => "/* invalid instskip value */".into(),
    };
    let (first, gap, second) = (value & 15, value >> 4 & 7, value >> 7 & 15);
    if value & 0x7ff == 0 {
        return f.write_str("0");
    }
    let fields = [("instid0", first, cause(first)), ("instskip", gap, skip(gap)), ("instid1", second, cause(second))];
    join(f, " | ", fields.iter().filter(|field| field.1 != 0).map(|(name, _, text)| format!("{name}({text})")))
}

pub(super) fn hardware_register(f: &mut Formatter, value: u32, processor: &Processor) -> fmt::Result {
    let (id, offset, width) = (value & 63, value >> 6 & 31, (value >> 11) + 1);
    match symbol(&HARDWARE_REGISTERS, id, processor) {
        Some(name) => write!(f, "hwreg({name}"),
        None => write!(f, "hwreg({id}"),
    }?;
    if width == 32 && offset == 0 { f.write_str(")") } else { write!(f, ", {offset}, {width})") }
}

pub(super) fn message(f: &mut Formatter, value: u32, processor: &Processor) -> fmt::Result {
    let old = processor.generation() < 11;
    let (id, operation, stream) = if old { (value & 15, value >> 4 & 7, value >> 8 & 3) } else { (value & 255, 0, 0) };
    let geometry = ["NOP", "CUT", "EMIT", "EMIT_CUT"].get(operation as usize);
    let system = [(1, "ECC_ERR_INTERRUPT"), (2, "REG_RD"), (4, "TTRACE_PC")].into_iter().find(|row| row.0 == operation);
    let named = symbol(&MESSAGES, id, processor).and_then(|name| match (id, operation, stream) {
        (3, 0, 0) if old => Some(format!("{name}, GS_OP_NOP")),
        (2 | 3, 1.., _) if old => geometry.map(|operation| format!("{name}, GS_OP_{operation}, {stream}")),
        (2, ..) if old => None,
        (15, _, 0) if old => system.map(|(_, operation)| format!("{name}, SYSMSG_OP_{operation}")),
        (15, ..) => None,
        (_, 0, 0) => Some(name.into()),
        _ => None,
    });
    match named {
        Some(text) => write!(f, "sendmsg({text})"),
        None if value == id | operation << 4 | stream << 8 => write!(f, "sendmsg({id}, {operation}, {stream})"),
        None => write!(f, "{value}"),
    }
}

pub(super) fn version(f: &mut Formatter, value: u32) -> fmt::Result {
    if value & 0x1f00 != 0 {
        return write!(f, "{value:#x}");
    }
    let mut text = match [(0, 7), (4, 10), (6, 11), (9, 12)].into_iter().find(|row| row.0 == value & 255) {
        Some((_, generation)) => format!("UC_VERSION_GFX{generation}"),
        None => (value & 255).to_string(),
    };
    for (name, _) in ["W64", "W32", "MDP"].into_iter().zip(13..).filter(|(_, bit)| value >> bit & 1 != 0) {
        let left = if text.contains('|') { format!("({text})") } else { text };
        text = format!("{left}|UC_VERSION_{name}_BIT");
    }
    f.write_str(&text)
}
