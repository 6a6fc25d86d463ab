//! The classes of instruction that the rules speak of.

use std::sync::OnceLock;

use isa::{Encoding, Flags, Form, Name};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Kind: u64 {
        const SALU = 1;
        const SMEM = 1 << 1;
        /// Matrix instructions are among these.
        const VALU = 1 << 2;
        /// Buffer, flat, global, scratch and image instructions.
        const VMEM = 1 << 3;
        const DS = 1 << 4;
        const EXPORT = 1 << 5;

        const TRANS = 1 << 6;
        const DOT = 1 << 7;
        const DPP = 1 << 8;
        const MFMA = 1 << 9;
        const WMMA = 1 << 10;
        /// A matrix instruction on f64.
        const DOUBLE_MATRIX = 1 << 11;
        /// A matrix instruction whose A and B are f32.
        const SINGLE_MATRIX = 1 << 12;
        const SPARSE = 1 << 13;
        const INTEGER_MATRIX = 1 << 14;
        const ACCVGPR_READ = 1 << 15;
        const ACCVGPR_WRITE = 1 << 16;
        const READLANE = 1 << 17;
        const WRITELANE = 1 << 18;
        const PERMLANE = 1 << 19;
        const DIV_FMAS = 1 << 20;
        const FMA64 = 1 << 21;
        const SHIFT64 = 1 << 22;
        /// A conversion whose op_sel picks a byte of the destination.
        const WRITES_BYTE = 1 << 23;
        /// A stochastic conversion to FP4, which always writes one byte.
        const ALWAYS_PARTIAL = 1 << 24;

        const SETREG = 1 << 25;
        const GETREG = 1 << 26;
        /// A wait for counters of memory operations.
        const WAIT = 1 << 27;
        /// `s_waitcnt_depctr`, later called `s_wait_alu`.
        const WAIT_ALU = 1 << 28;
        /// Uses M0 outside the scalar ALU's forwarding.
        const NEEDS_M0 = 1 << 29;
        const FLOAT_ATOMIC = 1 << 30;
        /// Goes, or may go, to a label.
        const BRANCH = 1 << 31;
        const VCC_BRANCH = 1 << 32;
        /// A prefetch, or a cache operation before gfx12.
        const UNCOUNTED = 1 << 33;
        /// A load or store of one half of a VGPR.
        const MOVES_LOW_HALF = 1 << 34;
        const MOVES_HIGH_HALF = 1 << 35;

        // These depend on the operands.
        const WRITES_VGPR = 1 << 36;
        const VALU_WRITES_VGPR = 1 << 37;
        /// Any scalar register, EXEC included.
        const VALU_WRITES_SGPR = 1 << 38;
        const VALU_WRITES_EXEC = 1 << 39;
        const SALU_WRITES_EXEC = 1 << 40;
        const SALU_WRITES_M0 = 1 << 41;
        const WRITES_SGPR = 1 << 42;
        const WRITES_HALF_VCC = 1 << 43;
        const NON_VALU_READS_EXEC = 1 << 44;
        const READS_MASK = 1 << 45;
        const PARTIAL_WRITE = 1 << 46;
        const WIDE_STORE = 1 << 47;
        const READS_ZERO_FLAG = 1 << 48;
        const READS_SCRATCH_BASE = 1 << 49;
        const GDS = 1 << 50;
        /// An operand is of a kind that its slot does not take.
        const MISFIT = 1 << 51;
        /// It has a literal, or a source that the hardware supplies.
        const HAS_LITERAL = 1 << 52;

        // These depend on where it leads.
        /// Passes control to a function that is checked apart, under the calling convention.
        const CALLS_OUT = 1 << 53;
        /// Returns to a caller that is checked apart.
        const RETURNS = 1 << 54;

        const MEMORY = Self::VMEM.bits() | Self::DS.bits();
        const VECTOR = Self::VALU.bits() | Self::MEMORY.bits() | Self::EXPORT.bits();
    }
}

/// Mnemonics by their beginnings.
const PREFIXES: &[(Kind, &[&str])] = &[
    (Kind::ACCVGPR_READ, &["v_accvgpr_read"]),
    (Kind::ACCVGPR_WRITE, &["v_accvgpr_write"]),
    (Kind::READLANE, &["v_readlane", "v_readfirstlane"]),
    (Kind::WRITELANE, &["v_writelane"]),
    (Kind::PERMLANE, &["v_permlane"]),
    (Kind::DIV_FMAS, &["v_div_fmas"]),
    (Kind::FMA64, &["v_fma_f64", "v_fmac_f64"]),
    (Kind::SHIFT64, &["v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"]),
    (Kind::SPARSE, &["v_smfmac", "v_swmmac"]),
    (Kind::DOUBLE_MATRIX, &["v_mfma_f64"]),
    (Kind::INTEGER_MATRIX, &["v_wmma_i32", "v_swmmac_i32"]),
    (Kind::WRITES_BYTE, &["v_cvt_sr_fp8", "v_cvt_sr_bf8", "v_cvt_scalef32_sr_fp8", "v_cvt_scalef32_sr_bf8"]),
    (Kind::WRITES_BYTE, &["v_cvt_scalef32_pk_fp4"]),
    (Kind::ALWAYS_PARTIAL, &["v_cvt_scalef32_sr_pk_fp4"]),
    (Kind::SETREG, &["s_setreg"]),
    (Kind::GETREG, &["s_getreg"]),
    (Kind::NEEDS_M0, &["s_sendmsg", "s_movrel", "ds_read_addtid", "ds_write_addtid", "v_interp"]),
    (Kind::BRANCH, &["s_branch", "s_cbranch_scc", "s_cbranch_vcc", "s_cbranch_exec", "s_cbranch_cdbg", "s_subvector"]),
    (Kind::VCC_BRANCH, &["s_cbranch_vcc"]),
    (Kind::UNCOUNTED, &["buffer_wb", "buffer_inv", "buffer_gl", "global_prefetch", "flat_prefetch"]),
];

impl Kind {
    /// What the form alone tells.
    pub fn of(form: Form) -> Self {
        static KINDS: [OnceLock<Kind>; Form::COUNT] = [const { OnceLock::new() }; Form::COUNT];
        *KINDS[form.number()].get_or_init(|| Self::classify(form))
    }

    fn classify(form: Form) -> Self {
        let (name, flags) = (form.name().as_str(), form.flags());
        let mut kind = match form.encoding() {
            Encoding::Smem => Self::SMEM,
            Encoding::Ds => Self::DS,
            Encoding::Export => Self::EXPORT,
            encoding if encoding.is_scalar_alu() => Self::SALU,
            encoding if encoding.is_vector_memory() => Self::VMEM,
            _ => Self::VALU,
        };
        for (class, prefixes) in PREFIXES {
            if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
                kind |= *class;
            }
        }
        let matrix = flags.contains(Flags::MATRIX) && !name.contains("_ld_scale");
        let moves_half = (name.contains("d16") && !name.contains("_xy"))
            || name.ends_with("store_b16")
            || name.ends_with("store_b8");
        let waits_for_alu = matches!(form.name(), Name::S_WAITCNT_DEPCTR | Name::S_WAIT_ALU);
        for (class, holds) in [
            (Self::TRANS, flags.contains(Flags::TRANSCENDENTAL)),
            (Self::DOT, flags.contains(Flags::DOT)),
            (Self::DPP, flags.intersects(Flags::DPP | Flags::DPP8)),
            (Self::MFMA, matrix && name.contains("mfma")),
            (Self::WMMA, matrix && name.contains("wmma")),
            (Self::SINGLE_MATRIX, matrix && name.ends_with("f32") && !name.ends_with("xf32")),
            (Self::MOVES_LOW_HALF, moves_half && !name.contains("_hi")),
            (Self::MOVES_HIGH_HALF, moves_half && name.contains("_hi")),
            (Self::WAIT_ALU, waits_for_alu),
            (Self::WAIT, name.starts_with("s_wait") && !waits_for_alu),
            (Self::NEEDS_M0, flags.contains(Flags::LDS_DMA) || form.name() == Name::S_TTRACEDATA),
            (Self::FLOAT_ATOMIC, flags.contains(Flags::FLOAT_ATOMIC) && form.encoding().is_vector_memory()),
        ] {
            if holds {
                kind |= class;
            }
        }
        kind
    }
}
