//! Vector arithmetic. This file reads an instruction's operands and modifiers; `integer`, `real`, `compare`, `convert`
//! and `dot` say what each operation computes in one lane; `pipeline` runs the two together.

pub(super) mod compare;
mod convert;
mod cross_lane;
mod dot;
pub(super) mod dpp;
mod integer;
mod kernel;
mod pipeline;
mod real;
mod small_float;

use isa::{Encoding, Flags, Operand, Role, Type};
use smallvec::SmallVec;

use super::operand::{Scalar, Site};
use super::{Run, nothing, run};
use crate::emulator::wave::{EXEC, VCC};
use crate::float::Mode;
use crate::stop::{Fault, Reason};
use dpp::Shuffle;
use kernel::{Kernel, Kind};
pub(crate) use pipeline::Buffers;
pub(super) use pipeline::write_lanes;
use pipeline::{Dest, Field, Finish, Instruction, Origin, Part, Rest, Source};

pub(super) fn compile(site: &Site) -> Result<Run, Fault> {
    let name = operation_name(site.name());
    if matches!(name, "nop" | "pipeflush" | "clrexcp") {
        return nothing();
    }
    if let Some(behaviour) = cross_lane::compile(site, name).or_else(|| small_float::compile_tuple(site, name)) {
        return behaviour;
    }

    let first = Half { site, sources: [Role::Src0, Role::Src1, Role::Src2], dest: Role::Vdst, neg: Role::Neg };
    let parts = if let Some(second) = site.inst.form().second_name() {
        let other = Half { site, sources: [Role::Src0Y, Role::Src1Y, Role::Src2Y], dest: Role::VdstY, neg: Role::NegY };
        vec![first.plain(name)?, other.plain(operation_name(second.as_str()))?]
    } else if let Some(element) = name.strip_prefix("pk_") {
        vec![first.packed(element, false)?, first.packed(element, true)?]
    } else if convert::paired(site, name).is_some() {
        vec![first.paired(name, 0)?, first.paired(name, 1)?]
    } else {
        vec![first.plain(name)?]
    };

    let mut masks = SmallVec::new();
    if parts[0].kernel.has_flag && !site.inst.encoding().is_scalar_alu() {
        masks.extend(site.inst.operand(Role::Sdst).map(|_| site.scalar_dest(Role::Sdst)).transpose()?);
        masks.extend(site.is(Flags::WRITES_VCC).then(|| site.mask_register(VCC)));
        masks.extend(name.starts_with("cmpx_").then(|| site.mask_register(EXEC)));
    }
    let instruction =
        Instruction { parts: parts.into_iter().collect(), shuffle: Shuffle::of(site)?.map(Box::new), masks };
    run(move |cx| {
        // SAFETY: `check_cpu` has passed before anything runs.
        unsafe { instruction.execute(cx.wave, &mut cx.device.buffers.alu) };
        Ok(())
    })
}

/// The mnemonic without what says which unit runs it.
fn operation_name(mnemonic: &str) -> &str {
    ["v_dual_", "v_s_", "v_", "s_"].into_iter().find_map(|prefix| mnemonic.strip_prefix(prefix)).unwrap_or(mnemonic)
}

fn find_kernel(site: &Site, name: &str) -> Result<Kernel, Fault> {
    // `nc` is "no carry", which is the default. Among 16-bit operations `legacy` only concerns the other half.
    let name = name.replace("_nc_", "_").replace("_legacy", if name.ends_with("16") { "" } else { "_legacy" });
    let tables = [compare::kernel, integer::kernel, real::kernel, convert::kernel, small_float::kernel, dot::kernel];
    tables.into_iter().find_map(|table| table(site, &name)).ok_or_else(|| site.unimplemented())
}

/// The operands of one operation. A dual instruction has two.
struct Half<'a> {
    site: &'a Site,
    sources: [Role; 3],
    dest: Role,
    neg: Role,
}

impl Half<'_> {
    fn plain(&self, name: &str) -> Result<Part, Fault> {
        let (site, kernel) = (self.site, find_kernel(self.site, name)?);
        let [first, second, third] = self.sources;
        let third_type = site.inst.form().slot(third).map(|slot| slot.ty);
        let dest = self.dest(name, kernel.result)?;
        let mut roles = match name.split('_').next() {
            Some("fmamk" | "madmk") => [first, Role::Imm, second],
            Some("fmaak" | "madak") => [first, second, Role::Imm],
            _ if third_type.is_none() => [first, second, self.dest],
            _ => self.sources,
        }
        .into_iter();

        let sources = kernel.sources.iter().enumerate().map(|(index, &kind)| match kind {
            Kind::LaneId => Ok(Source::new(Origin::Nowhere, kind)),
            Kind::Flag if third_type == Some(Type::Mask) => Ok(Source::new(Origin::Mask(site.scalar(third)?), kind)),
            Kind::Flag => Ok(Source::new(Origin::Mask(site.mask_register(VCC).as_source()), kind)),
            _ => match (roles.next().ok_or(Reason::IllegalInstruction)?, dest) {
                // An accumulator is read from where the result goes.
                (role, Dest::Vector { first, field, .. }) if role == self.dest => {
                    Ok(Source { field, ..Source::new(Origin::Vector(first), kind) })
                }
                (role, Dest::Scalar(dest)) if role == self.dest => {
                    Ok(Source::new(Origin::Scalar(dest.as_source()), kind))
                }
                (role, _) => self.source(name, role, index, kind),
            },
        });
        let sources = sources.collect::<Result<_, _>>()?;
        Ok(self.part(kernel, sources, dest))
    }

    /// One element of an operation on pairs. `high` is the element of the result.
    fn packed(&self, element: &str, high: bool) -> Result<Part, Fault> {
        let (site, kernel) = (self.site, find_kernel(self.site, element)?);
        let (bits, dest) = (kernel.result.bits(), self.element_dest(kernel.result, high)?);
        let source = |(index, &kind): (usize, &Kind)| {
            // A packed move takes each element of its result from another source.
            let (index, selector) = match element {
                "mov_b32" => (usize::from(high), Role::OpSel),
                _ => (index, if high { Role::OpSelHi } else { Role::OpSel }),
            };
            let upper = site.inst.field(selector).map_or(high, |selectors| selectors >> index & 1 != 0);
            let role = Some(self.sources[index]).filter(|&role| site.inst.operand(role).is_some()).unwrap_or(self.dest);
            let origin = match (self.origin(role, None)?, site.inst.operand(role)) {
                (Origin::Scalar(Scalar::Constant(bits)), Some(Operand::Float(_) | Operand::Int(_)))
                    if site.gpu.generation() >= 11 && element == "fmac_f16" =>
                {
                    Origin::Scalar(Scalar::Constant((bits & 0xffff) * 0x1_0001))
                }
                (origin, _) if bits == 16 => origin,
                (Origin::Vector(first), _) => Origin::Vector(first + usize::from(upper)),
                // gfx1250 gives both elements the first SGPR, as all processors do a constant.
                (Origin::Scalar(Scalar::Pair(first)), _) => {
                    Origin::Scalar(Scalar::Word(first + u8::from(upper && site.gpu.generation() == 9)))
                }
                (origin, _) => origin,
            };
            let field = if bits == 16 && upper { Field::nth(16, true) } else { Field::WHOLE };
            let negate = if high && site.inst.field(Role::NegHi).is_some() { Role::NegHi } else { Role::Neg };
            Ok(Source { field, ..self.signed(Source::new(origin, kind), index, negate) })
        };
        let sources = kernel.sources.iter().enumerate().map(source).collect::<Result<_, Fault>>()?;
        Ok(self.part(kernel, sources, dest))
    }

    /// One half of a conversion that packs two sources into one register.
    fn paired(&self, name: &str, index: usize) -> Result<Part, Fault> {
        let kernel = convert::paired(self.site, name).ok_or(Reason::IllegalInstruction)?;
        let source = self.source(name, self.sources[index], index, kernel.sources[0])?;
        let dest = self.element_dest(kernel.result, index == 1)?;
        Ok(self.part(kernel, [source].into_iter().collect(), dest))
    }

    fn element_dest(&self, kind: Kind, high: bool) -> Result<Dest, Fault> {
        if self.site.inst.encoding().is_scalar_alu() {
            return self
                .site
                .scalar_dest(Role::Sdst)
                .map(|dest| if high { Dest::ScalarHigh(dest.index) } else { Dest::Scalar(dest) });
        }
        let first = self.site.rows(self.dest)?.first;
        Ok(match kind.bits() {
            16 => Dest::Vector { first, field: Field::nth(16, high), rest: Rest::Keep },
            _ => Dest::Vector { first: first + usize::from(high), field: Field::WHOLE, rest: Rest::Zero },
        })
    }

    /// Adds what the denormal mode and the output modifiers ask for.
    fn part(&self, kernel: Kernel, mut sources: SmallVec<[Source; 3]>, dest: Dest) -> Part {
        let (site, mode) = (self.site, self.site.setting.mode);
        for source in &mut sources {
            let flush =
                matches!(source.kind, Kind::Float(bits) if kernel.flushes[0].unwrap_or(mode.flushes_inputs(bits)));
            *source = source.settled(flush);
        }
        let mut finish = Finish { mode, ..Finish::default() };
        if let Kind::Float(bits) = kernel.result {
            finish.flush = kernel.flushes[1].unwrap_or(mode.flushes_results(bits));
            // Before gfx12, output modifiers only work with subnormal results and IEEE mode both off.
            if site.gpu.generation() >= 12 || (mode.flushes_results(bits) && !mode.has(Mode::IEEE)) {
                finish.scale = [0, 1, 2, -1][site.field(Role::Omod) as usize];
            }
        }
        let ignores_clamp = site.name().ends_with("p8")
            || site.name().ends_with("f8")
            || (site.is(Flags::DOT) && site.gpu.generation() >= 11);
        finish.clamp =
            site.bit(Role::Clamp, 0) && matches!(kernel.result, Kind::Float(_) | Kind::Bf16) && !ignores_clamp;
        Part { kernel, sources, finish, dest }
    }

    fn origin(&self, role: Role, constant_type: Option<Type>) -> Result<Origin, Fault> {
        match self.site.try_rows(role) {
            Some(rows) => Ok(Origin::Vector(rows.first)),
            None => self.site.scalar_as(role, constant_type).map(Origin::Scalar),
        }
    }

    fn signed(&self, source: Source, index: usize, negate: Role) -> Source {
        let sign = 1 << (source.kind.bits().min(32) - 1);
        let sign_if = |role| if self.site.bit(role, index) { sign } else { 0 };
        Source { clear: sign_if(Role::Abs), flip: sign_if(negate), ..source }
    }

    fn source(&self, name: &str, role: Role, index: usize, mut kind: Kind) -> Result<Source, Fault> {
        let site = self.site;
        // A mixed-precision operation takes each source as a whole f32, or as a half that its kernel widens.
        if name.contains("_mix") {
            kind = real::mixed_source(site, index);
        }
        let constant_type = match kind {
            Kind::Float(16) => Some(Type::F16),
            Kind::Float(32) => Some(Type::F32),
            Kind::Bf16 => Some(Type::Bf16),
            _ => None,
        };
        let mut source = Source::new(self.origin(role, constant_type)?, kind);
        if site.is(Flags::DOT) && (site.inst.encoding() == Encoding::Vop3p || name.starts_with("dot2c")) {
            return Ok(dot::modify_source(site, source, index));
        }
        source = self.signed(source, index, self.neg);
        if site.is(Flags::DOT) && index < 2 {
            // On a pair of factors, the modifiers apply to both.
            (source.clear, source.flip) = (source.clear | source.clear >> 16, source.flip | source.flip >> 16);
        }
        let in_high_half = site.inst.reg(role).is_some_and(|reg| reg.part == isa::Part::High);
        if in_high_half || (kind.bits() == 16 && site.bit(Role::OpSel, index)) || name == "cvt_hi_f32_f16" {
            source.field = Field::nth(16, true);
        }
        if let Some(selector) = [Role::Src0Sel, Role::Src1Sel].get(index).and_then(|&role| site.inst.field(role)) {
            (source.field, source.sign_extend) = (sdwa_field(selector)?, site.bit(Role::Sext, index));
        }
        Ok(source)
    }

    fn dest(&self, name: &str, kind: Kind) -> Result<Dest, Fault> {
        let site = self.site;
        let scalar_unit = site.inst.encoding().is_scalar_alu();
        if kind == Kind::Flag {
            return Ok(if scalar_unit { Dest::Scc } else { Dest::Nowhere });
        }
        let Some(first) = site.try_rows(self.dest).map(|rows| rows.first) else {
            return site.scalar_dest(if scalar_unit { Role::Sdst } else { self.dest }).map(Dest::Scalar);
        };
        let (field, rest) = if let Some(selector) = site.inst.field(Role::DstSel) {
            let rest = [Rest::Zero, Rest::Sign, Rest::Keep].get(site.field(Role::DstUnused) as usize).copied();
            (sdwa_field(selector)?, rest.ok_or(Reason::IllegalInstruction)?)
        } else if let Some(field) = small_float::byte_dest(site, name) {
            (field, Rest::Keep)
        } else if kind.bits() == 16 {
            let in_high_half = site.inst.reg(self.dest).is_some_and(|reg| reg.part == isa::Part::High);
            let high = in_high_half || site.bit(Role::OpSel, 3) || name.contains("mixhi");
            // gfx9 keeps the other half only in the operations that it added or changed.
            let changed_in_gfx9 =
                site.inst.field(Role::OpSel).is_some() || matches!(name, "mac_f16" | "madak_f16" | "madmk_f16");
            (Field::nth(16, high), if site.gpu.generation() > 9 || changed_in_gfx9 { Rest::Keep } else { Rest::Zero })
        } else {
            (Field::WHOLE, Rest::Zero)
        };
        Ok(Dest::Vector { first, field, rest })
    }
}

fn sdwa_field(selector: u32) -> Result<Field, Fault> {
    match selector {
        0..4 => Ok(Field::nth(8, selector)),
        4 | 5 => Ok(Field::nth(16, selector - 4)),
        6 => Ok(Field::WHOLE),
        _ => Err(Reason::IllegalInstruction.into()),
    }
}
