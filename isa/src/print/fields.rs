//! Modifiers and other fields as text.

use std::fmt::{self, Formatter};

use super::{Style, control, join, operands::number, signed_hex};
use crate::generated::symbols::{DATA_FORMATS, FORMATS_GFX10, FORMATS_GFX11, NUMBER_FORMATS};
use crate::{Encoding, Feature, Flags, Inst, Role, Type, width::DIMENSIONS};

/// `prefix` and the name of `value`, or the bare number if it has none.
fn choice(f: &mut Formatter, prefix: &str, names: &[&str], value: u32) -> fmt::Result {
    match names.get(value as usize) {
        Some(name) => write!(f, "{prefix}{name}"),
        None => write!(f, "{value}"),
    }
}

fn lanes(f: &mut Formatter, value: u32, count: u32, bits: u32) -> fmt::Result {
    join(f, ",", (0..count).map(|lane| value >> (lane * bits) & ((1 << bits) - 1)))
}

fn swizzle(f: &mut Formatter, value: u32) -> fmt::Result {
    let (and, or, xor) = (value & 31, value >> 5 & 31, value >> 10 & 31);
    let group = 32 - and;
    match value {
        0xe000.. => write!(f, "swizzle(FFT,{and})"),
        0xc000.. => write!(f, "swizzle(ROTATE,{},{or})", xor & 1),
        0x8100.. => write!(f, "{value}"),
        0x8000.. => write!(f, "swizzle(QUAD_PERM,{})", fmt::from_fn(|f| lanes(f, value, 4, 2))),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => write!(f, "swizzle(SWAP,{xor})"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            write!(f, "swizzle(REVERSE,{})", xor + 1)
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            write!(f, "swizzle(BROADCAST,{group},{or})")
        }
        _ => {
            let letter = |bit: u32| {
                [['0', '1'], ['p', 'i']][((and & !or) >> bit & 1) as usize][((or ^ xor) >> bit & 1) as usize]
            };
            write!(f, "swizzle(BITMASK_PERM,\"{}\")", (0..5).rev().map(letter).collect::<String>())
        }
    }
}

impl Inst {
    pub(super) fn print_field(&self, f: &mut Formatter, role: Role, style: Style) -> fmt::Result {
        let (value, processor) = (self.field_or_zero(role), self.mode.processor());
        let matrix =
            if matches!(role, Role::MatrixAFmt | Role::MatrixAScale | Role::MatrixAScaleFmt) { 'a' } else { 'b' };
        match style {
            Style::Offset | Style::Optional | Style::OutputModifier | Style::Swizzle | Style::TruthTable
                if value == 0 =>
            {
                Ok(())
            }
            Style::MatrixFormat | Style::MatrixScale | Style::MatrixScaleFormat if value == 0 => Ok(()),
            Style::Attribute => write!(f, "attr{value}"),
            Style::BufferFormat => self.buffer_format(f, value),
            Style::CachePolicy if processor.generation() < 12 => self.cache_bits(f, value),
            Style::CachePolicy => self.hint_and_scope(f, value),
            Style::Channel => choice(f, ".", &["x", "y", "z", "w"], value),
            Style::Decimal => write!(f, "{value}"),
            Style::Delay => control::delay(f, value),
            Style::Dependencies => control::dependencies(f, value, processor),
            Style::Dimension => write!(f, " dim:SQ_RSRC_IMG_{}", DIMENSIONS[value as usize].0),
            Style::Dpp8 => write!(f, "dpp8:[{}]", fmt::from_fn(|f| lanes(f, value, 8, 3))),
            Style::DppControl => self.dpp_control(f, value),
            Style::ExportSource => self.export_source(f, role),
            Style::ExportTarget => self.export_target(f, value),
            Style::HardwareRegister => control::hardware_register(f, value, processor),
            Style::Hex => write!(f, "{value:#x}"),
            Style::Immediate => number(f, self.constant(role).unwrap_or(value.into()), Type::I32),
            Style::IndexMode if value > 15 => write!(f, "{value:#x}"),
            Style::IndexMode => {
                let indexed =
                    ["SRC0", "SRC1", "SRC2", "DST"].into_iter().zip(0..).filter(|(_, bit)| value >> bit & 1 != 0);
                write!(f, "gpr_idx({})", indexed.map(|(name, _)| name).collect::<Vec<_>>().join(","))
            }
            Style::InterpolationSlot if value > 2 => write!(f, "invalid_param_{value}"),
            Style::InterpolationSlot => choice(f, "p", &["10", "20", "0"], value),
            Style::MatrixFormat => {
                write!(f, " matrix_{matrix}_fmt:")?;
                choice(f, "MATRIX_FMT_", &["FP8", "BF8", "FP6", "BF6", "FP4"], value)
            }
            Style::MatrixScale => write!(f, " matrix_{matrix}_scale:MATRIX_SCALE_ROW{value}"),
            Style::MatrixScaleFormat => {
                write!(f, " matrix_{matrix}_scale_fmt:")?;
                choice(f, "MATRIX_SCALE_FMT_", &["E8", "E5M3", "E4M3"], value)
            }
            Style::Message => control::message(f, value, processor),
            Style::Offset => write!(f, " offset:{}", value as i32),
            Style::Optional => write!(f, " {value}"),
            Style::OutputModifier => choice(f, " ", &["", "mul:2", "mul:4", "div:2"], value),
            Style::SdwaSelect => {
                f.write_str(match role {
                    Role::DstSel => "dst_sel:",
                    Role::Src0Sel => "src0_sel:",
                    _ => "src1_sel:",
                })?;
                choice(f, "", &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"], value)
            }
            Style::SdwaUnused => choice(f, "dst_unused:UNUSED_", &["PAD", "SEXT", "PRESERVE"], value),
            Style::SignedHex => write!(f, "{}", signed_hex(value)),
            Style::Swizzle => write!(f, " offset:{}", fmt::from_fn(|f| swizzle(f, value))),
            Style::TruthTable if value <= 10 => write!(f, " bitop3:{value}"),
            Style::TruthTable => write!(f, " bitop3:{value:#x}"),
            Style::Version => control::version(f, value),
            Style::WaitCounts => control::wait_counts(f, value, processor),
        }
    }

    fn cache_bits(&self, f: &mut Formatter, value: u32) -> fmt::Result {
        let processor = self.mode.processor();
        let names = match processor.has(Feature::GFX940Insts) {
            true => [if self.encoding() == Encoding::Smem { " glc" } else { " sc0" }, " nt", "", "", " sc1"],
            false if processor.has(Feature::GFX90AInsts) => [" glc", " slc", "", "", " scc"],
            false => [" glc", " slc", if processor.generation() > 9 { " dlc" } else { "" }, "", ""],
        };
        names.into_iter().zip(0..).filter(|(_, bit)| value >> bit & 1 != 0).try_for_each(|(name, _)| f.write_str(name))
    }

    fn hint_and_scope(&self, f: &mut Formatter, value: u32) -> fmt::Result {
        let (hint, scope, flags) = (value & 7, value >> 3 & 3, self.flags());
        let stores = flags.contains(Flags::STORES)
            && (!flags.contains(Flags::LOADS) || self.name().as_str().contains("_store_"));
        if value >> 11 & 1 != 0 {
            f.write_str(" scale_offset")?;
        }
        match (hint, flags.contains(Flags::ATOMIC)) {
            (0, _) => Ok(()),
            (1..=3, true) => choice(f, " th:TH_ATOMIC_", &["", "RETURN", "NT", "NT_RETURN"], hint),
            (_, true) if scope < 2 => write!(f, " th:TH_ATOMIC_{hint:#x}"),
            (_, true) => choice(f, " th:TH_ATOMIC_CASCADE_", &["RT", "NT"], hint >> 1 & 1),
            (7, _) if !stores => write!(f, " th:{hint:#x}"),
            _ => {
                let third = if scope == 3 { "BYPASS" } else { ["LU", "WB"][usize::from(stores)] };
                let names = ["", "NT", "HT", third, "NT_RT", "RT_NT", "NT_HT", "NT_WB"];
                choice(f, if stores { " th:TH_STORE_" } else { " th:TH_LOAD_" }, &names, hint)
            }
        }?;
        if scope != 0 {
            choice(f, " scope:SCOPE_", &["CU", "SE", "DEV", "SYS"], scope)?;
        }
        f.write_str(if value >> 5 & 1 != 0 { " nv" } else { "" })
    }

    fn buffer_format(&self, f: &mut Formatter, value: u32) -> fmt::Result {
        let name =
            |names: &[&'static str], value: u32| names.get(value as usize).copied().filter(|name| !name.is_empty());
        let parts = match self.mode.processor().generation() {
            _ if value == 1 => return Ok(()),
            9 => [
                name(&DATA_FORMATS, value & 15).filter(|_| value & 15 != 1),
                name(&NUMBER_FORMATS, value >> 4).filter(|_| value > 15),
            ],
            10 => [name(&FORMATS_GFX10, value), None],
            _ => [name(&FORMATS_GFX11, value), None],
        };
        match parts {
            [None, None] => write!(f, " format:{value}"),
            _ => write!(f, " format:[{}]", fmt::from_fn(|f| join(f, ",", parts.iter().flatten()))),
        }
    }

    fn dpp_control(&self, f: &mut Formatter, value: u32) -> fmt::Result {
        let (count, gfx9) = (value & 15, self.mode.processor().generation() == 9);
        match value {
            ..0x100 => write!(f, "quad_perm:[{}]", fmt::from_fn(|f| lanes(f, value, 4, 2))),
            0x100..0x130 if count != 0 => write!(f, "row_{}:{count}", ["shl", "shr", "ror"][value as usize >> 4 & 3]),
            0x130..0x140 if count % 4 == 0 => write!(f, "wave_{}:1", ["shl", "rol", "shr", "ror"][count as usize / 4]),
            0x140..0x144 => choice(f, "row_", &["mirror", "half_mirror", "bcast:15", "bcast:31"], count),
            0x150..0x160 => write!(f, "row_{}:{count}", if gfx9 { "newbcast" } else { "share" }),
            0x160..0x170 => write!(f, "row_xmask:{count}"),
            _ => f.write_str("/* Invalid dpp_ctrl value */"),
        }
    }

    fn export_source(&self, f: &mut Formatter, role: Role) -> fmt::Result {
        let roles = [Role::Src0, Role::Src1, Role::Src2, Role::Src3];
        match roles.iter().position(|&other| other == role) {
            Some(n) if self.field_or_zero(Role::En) >> n & 1 != 0 => {
                self.print_operand(f, roles[n >> self.field_or_zero(Role::Compr)])
            }
            _ => f.write_str("off"),
        }
    }

    fn export_target(&self, f: &mut Formatter, value: u32) -> fmt::Result {
        match (value, self.mode.processor().generation()) {
            (0..=7, _) => write!(f, " mrt{value}"),
            (8, _) => f.write_str(" mrtz"),
            (9, ..=10) => f.write_str(" null"),
            (12..=15, _) | (16, 10..) => write!(f, " pos{}", value - 12),
            (20, 10..) => f.write_str(" prim"),
            (21 | 22, 11..) => write!(f, " dual_src_blend{}", value - 21),
            (32..=63, ..=10) => write!(f, " param{}", value - 32),
            _ => write!(f, " invalid_target_{value}"),
        }
    }
}
