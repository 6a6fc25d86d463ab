//! The rule fuzzer. For every form that a guest has, it makes instructions with random operands and modifiers, puts
//! them under random register pressure, and requires the same state from guest and host. A new pair is a row in
//! [`PAIRS`].
//!
//! `RJITSU_LONG=1` runs it long, and `RJITSU_SEED` gives other cases.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use isa::{
    Accepts, Encoding, File, Flags, Float, Form, Inst, Mode, Operand, Processor, Reg, Role, Slot, Special, Type,
};
use rjitsu_translate::{Pair, Reason};

use crate::build::Kernel;
use crate::judge::{self, assert_none};
use crate::probe::{self, Bench, LDS_BYTES, Place, Probe, State};

const PAIRS: [(&str, &str); 2] = [("gfx950", "gfx942"), ("gfx942", "gfx950")];
/// How many cases share one object.
const BATCH: usize = 200;
/// One register can be both an offset into memory and an address in LDS.
const MOST_OFFSET: u32 = LDS_BYTES as u32 / 2;
const SMALL_LITERAL: Operand = Operand::Literal(0x4000_c000);

/// Forms that a probe cannot hold: they leave it, or read what differs from run to run.
fn is_testable(form: Form) -> bool {
    let left_out =
        ["pc_b64", "branch", "call", "rfe", "memtime", "realtime", "etreg", "vskip", "gpr_idx", "movrel", "gws"];
    form.encoding() != Encoding::Sopp && !left_out.iter().any(|part| form.name().as_str().contains(part))
}

struct Case {
    probe: Probe,
    insts: Vec<Inst>,
}

struct Maker<'a> {
    rng: &'a mut Rng,
    mode: Mode,
    kernel: Kernel,
    /// The registers so far, which later operands like to overlap.
    used: Vec<Reg>,
}

impl Maker<'_> {
    fn register(&mut self, file: File, count: u8) -> Option<Reg> {
        let size = [self.kernel.sgprs, self.kernel.vgprs, self.kernel.agprs][file as usize];
        let alignment = u16::from(count.min(if file == File::Scalar { 4 } else { 2 }).next_power_of_two());
        let near = self.rng.choice(self.used.iter().filter(|reg| reg.file == file).collect::<Vec<_>>());
        let index = match (near, self.rng.u8(..8)) {
            (Some(near), ..3) => near.index + self.rng.u16(..u16::from(near.count)),
            (_, 3) => size.checked_sub(count.into())?,
            _ => self.rng.u16(..size.max(1)),
        };
        Some(Reg::new(file, index / alignment * alignment, count))
            .filter(|&reg| reg.end() <= size && !probe::is_reserved(reg))
    }

    fn operand(&mut self, slot: &Slot, count: u8) -> Option<Operand> {
        let is_source = !slot.access.writes() && slot.accepts.contains(Accepts::INLINE);
        Some(match self.rng.u8(..16) {
            0 if is_source => Operand::Int(self.rng.i8(-16..=64)),
            1 if is_source => Operand::Float(self.rng.choice(Float::ALL)?),
            2 => [Operand::Literal(self.rng.u32(..)), SMALL_LITERAL][self.rng.usize(..2)],
            3 if is_source => self.rng.choice([Special::Scc, Special::Vccz, Special::Execz].map(Operand::Special))?,
            4 if is_source && count <= 2 => {
                self.rng.choice([Reg::VCC.slice(0, count), Reg::EXEC.slice(0, count)])?.into()
            }
            5 if is_source && count == 1 && self.rng.bool() => Reg::M0.into(),
            5 | 6 => self.register(File::Scalar, count)?.into(),
            7..10 => self.register(File::Accumulator, count)?.into(),
            _ => self.register(File::Vector, count)?.into(),
        })
    }

    fn field(&mut self, slot: &Slot) -> u32 {
        match slot.role {
            Role::DstSel | Role::Src0Sel | Role::Src1Sel => self.rng.u32(..7),
            Role::DstUnused => self.rng.u32(..3),
            Role::RowMask | Role::BankMask if self.rng.bool() => 0xf,
            Role::DppCtrl => {
                self.rng.choice([0x1b, 0xe4, 0x101, 0x113, 0x125, 0x130, 0x13c, 0x140, 0x142, 0x143, 0x155]).unwrap()
            }
            Role::Offset if slot.ty == Type::Signed => (16 * self.rng.i32(-16..16)) as u32,
            Role::Offset | Role::Offset0 | Role::Offset1 => 16 * self.rng.u32(..4),
            Role::Cbsz | Role::Abid | Role::Gds => 0,
            Role::Bitop3 | Role::BoundCtrl => self.rng.u32(..) & slot.value_mask(),
            _ if self.rng.bool() => 0,
            _ => self.rng.u32(..) & slot.value_mask(),
        }
    }

    fn instruction(&mut self, form: Form) -> Option<Inst> {
        let mut inst = Inst::new(form, self.mode);
        for slot in form.slots().filter(|slot| !slot.is_operand()) {
            _ = inst.set_field_at(slot, self.field(slot));
        }
        let mut has_scalar = !form.encoding().is_vector_alu();
        for slot in form.operands() {
            let count = inst.width(slot);
            let operand = (0..200).filter_map(|_| self.operand(slot, count)).find(|&operand| {
                let too_many =
                    form.encoding().is_vector_alu() && has_scalar && !slot.access.writes() && uses_bus(operand);

                !too_many && (!rounds_freely(form) || is_small(operand)) && inst.set_operand_at(slot, operand).is_ok()
            })?;
            has_scalar |= !slot.access.writes() && uses_bus(operand);
            self.used.extend(operand.reg());
        }
        Some(inst)
    }

    /// From room to spare, to every register live under a workgroup that allows no more.
    fn case(rng: &mut Rng, name: String, mode: Mode, forms: &[Form]) -> Option<Case> {
        let shapes = [(64, 32, 64), (64, 0, 64), (128, 0, 1024), (96, 32, 1024), (256, 64, 256), (256, 0, 512)];
        let (vgprs, agprs, largest_workgroup) = rng.choice(shapes)?;
        let (sgprs, private) = (rng.choice([48, 102])?, rng.choice([0, 0, 20, 5000])?);
        let kernel = Kernel {
            vgprs,
            agprs,
            sgprs,
            largest_workgroup,
            private,
            dynamic_stack: rng.u8(..4) == 0,
            ..Kernel::new(&name, "")
        };
        let mut maker = Maker { rng, mode, kernel, used: Vec::new() };
        let insts = forms.iter().map(|&form| maker.instruction(form)).collect::<Option<Vec<_>>>()?;
        let Maker { rng, mut kernel, used, .. } = maker;

        let dead_in_ten = rng.choice([0, 0, 1, 5])?;
        let is_operand = |reg: &Reg| used.iter().any(|used| used.overlaps(*reg));
        let (live, dead): (Vec<_>, Vec<_>) =
            Probe::registers(&kernel).partition(|reg| is_operand(reg) || rng.u8(..10) >= dead_in_ten);
        // A load is still in flight to the register that the translator would take first.
        if let Some(reg) =
            dead.iter().chain(&live).find(|reg| reg.file == File::Vector && !is_operand(reg)).filter(|_| rng.bool())
        {
            kernel.code += &format!("global_load_dword {reg}, v0, s[0:1]\ns_nop 0\n");
        }
        for (n, inst) in insts.iter().enumerate() {
            // A load to LDS is not ordered against LDS instructions.
            let [by_load, directly] =
                [|inst: &Inst| inst.flags().contains(Flags::LDS_DMA), |inst: &Inst| inst.encoding() == Encoding::Ds];
            if (directly(inst) && insts[..n].iter().any(by_load)) || (by_load(inst) && insts[..n].iter().any(directly))
            {
                kernel.code += "s_waitcnt 0\n";
            }
            let words = inst.words().iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
            let gap = if inst.flags().contains(Flags::MATRIX) {
                "s_nop 15\ns_nop 3"
            } else {
                rng.choice(["", "", "s_nop 4"])?
            };
            kernel.code += &format!(".long {words}\n{gap}\n");
        }
        let place = rng.choice([Place::Kernel, Place::Kernel, Place::Callee, Place::Exported])?;
        Some(Case { probe: Probe { kernel, live, place }, insts })
    }
}

/// Sums of products may round differently on two GPUs, so they are exact only for small numbers.
fn rounds_freely(form: Form) -> bool {
    form.flags().intersects(Flags::MATRIX | Flags::DOT)
}

/// It computes one f32, and which NaN that is, if it is one, is not promised.
fn picks_its_nans(form: Form) -> bool {
    let name = form.name().as_str();
    form.slot(Role::Omod).is_some()
        && (name.starts_with("v_cvt_f32") || (name.ends_with("_f32") && !name.starts_with("v_cvt")))
}

/// It has neg or abs bits for which there is no assembly syntax.
fn has_unwritable_signs(inst: &Inst) -> bool {
    let mut plain = *inst;
    for slot in inst.form().slots().filter(|slot| matches!(slot.role, Role::Neg | Role::Abs)) {
        plain.set_field_at(slot, 0).unwrap();
    }
    plain.words() != inst.words() && plain.to_string() == inst.to_string()
}

fn is_small(operand: Operand) -> bool {
    match operand {
        Operand::Reg(reg) => !reg.overlaps(Reg::EXEC) && reg != Reg::M0,
        Operand::Float(float) => float != Float::InverseTwoPi,
        other => other == Operand::Int(0) || other == SMALL_LITERAL,
    }
}

fn uses_bus(operand: Operand) -> bool {
    matches!(operand, Operand::Reg(Reg { file: File::Scalar, .. }) | Operand::Literal(_) | Operand::Special(_))
}

/// Small integers, as an f32 or as two bf16 or f16.
fn small_numbers(rng: &mut Rng, inst: &Inst, slot: &Slot) -> u32 {
    let mut number = |table: [u32; 4]| table[rng.usize(..4)] | rng.u32(..2) << 15;
    let is_factor = matches!(slot.role, Role::Src0 | Role::Src1);
    let table = if is_factor && inst.name().as_str().ends_with("_f16") {
        [0x3c00, 0x4000, 0x4200, 0]
    } else {
        [0x3f80, 0x4000, 0x4040, 0]
    };
    number(table) << 16 | if is_factor { number(table) } else { 0 }
}

/// Random state, but for addresses, which must be valid.
fn state_for(rng: &mut Rng, insts: &[Inst], data: u64) -> State {
    let mut state = State::random(rng);
    let half = |n: u8, value: u64| (value >> (32 * n)) as u32;
    let needs_all_lanes = insts.iter().any(|inst| inst.name().as_str().contains("_tr_"));
    let exec =
        if needs_all_lanes { !0 } else { [!0, !0, 0, rng.u64(..), rng.u64(..), 1 << rng.u8(..64)][rng.usize(..6)] };
    state.set(Reg::EXEC, |_, n| half(n, exec));
    state.set(Reg::M0, |_, _| 256 + 16 * rng.u32(..64));
    for inst in insts {
        let is_based = inst.operand(Role::Saddr).is_some() || inst.operand(Role::Srsrc).is_some();
        // Accumulators come last, since their values are exact as factors too.
        let mut slots: Vec<_> = inst.form().operands().collect();
        slots.sort_by_key(|slot| slot.role == Role::Vdst);
        for (slot, reg) in slots.into_iter().filter_map(|slot| Some((slot, inst.operand_at(slot).reg()?))) {
            let middle = data + 512;
            match slot.role {
                _ if reg.overlaps(Reg::EXEC) || reg == Reg::M0 => {}
                Role::Addr => state.set(reg, |_, _| 16 * rng.u32(..MOST_OFFSET / 16)),
                Role::Saddr | Role::Sbase => state.set(reg, |_, n| half(n % 2, middle)),
                // Some lanes lie past the buffer's end.
                Role::Srsrc => state
                    .set(reg, |_, n| [half(0, data), half(1, data), MOST_OFFSET * 3 / 4, 0x20000][usize::from(n % 4)]),
                Role::Soffset => state.set(reg, |_, _| 16),
                Role::Vaddr if is_based => state.set(reg, |_, _| 16 * rng.u32(..MOST_OFFSET / 16)),
                Role::Vaddr => state.set(reg, |lane, n| half(n % 2, middle + 48 * lane as u64)),
                _ if rounds_freely(inst.form()) => state.set(reg, |_, _| small_numbers(rng, inst, slot)),
                _ => {}
            }
        }
    }
    state
}

#[derive(Default)]
struct Tally {
    /// By form: how many cases ran on both sides, and how many were refused for want of a rule.
    results: BTreeMap<Form, (usize, usize)>,
    /// Refused for want of a register or a spill slot.
    crowded: usize,
    /// The checker or the emulator rejects the guest itself.
    invalid: usize,
    faults: Vec<String>,
}

fn run_batch(rng: &mut Rng, (guest, host): (&str, &str), cases: &[Case], tally: &mut Tally) {
    let probes = |cases: &[&Case]| probe::object(guest, &cases.iter().map(|case| &case.probe).collect::<Vec<_>>());
    let mut valid: Vec<_> = cases.iter().collect();
    let faulty: HashSet<_> =
        judge::findings(&probes(&valid)).into_iter().filter_map(|finding| finding.symbol).collect();
    valid.retain(|case| {
        ["", "_callee"].iter().all(|suffix| !faulty.contains(&format!("{}{suffix}", case.probe.kernel.name)))
    });
    tally.invalid += cases.len() - valid.len();

    let input = probes(&valid);
    let output = judge::translate(&input, host);
    let (mut before, mut after) = (Bench::new(guest, &input), Bench::new(host, &output.image));
    for case in valid {
        let kernel = &case.probe.kernel;
        let result = tally.results.entry(case.insts[0].form()).or_default();
        let refusal = &output.report.kernels.iter().find(|other| other.name == kernel.name).unwrap().refusal;
        let outcome = match refusal {
            None => {
                let state = state_for(rng, &case.insts, before.data_address());
                let nans = case.insts[0].reg(Role::Vdst).filter(|_| picks_its_nans(case.insts[0].form()));
                probe::compare([&mut before, &mut after], &kernel.name, &state, nans).map(|result| result.map(drop))
            }
            Some(refusal) => Ok(Err(refusal.to_string())),
        };
        match (refusal.as_ref().map(|refusal| &refusal.reason), outcome) {
            (Some(Reason::NoRule | Reason::Fp8Format), _) => result.1 += 1,
            (Some(Reason::NoRegister | Reason::NoSpillSlot), _) => tally.crowded += 1,
            (Some(Reason::Form), _) if case.insts.iter().any(has_unwritable_signs) => tally.invalid += 1,
            (_, Err(_)) => tally.invalid += 1,
            (_, Ok(Ok(()))) => result.0 += 1,
            (_, Ok(Err(fault))) => {
                let (insts, listing) = (&case.insts, probe::listing(&output.image, &case.probe).join("\n  "));
                tally.faults.push(format!("{guest} to {host}, {}: {insts:#?}\n  {listing}\n{fault}", kernel.name));
            }
        }
    }
}

fn run_all(rng: &mut Rng, pair: (&str, &str), lists: &[Vec<Form>]) -> Tally {
    let (mode, mut tally) = (Processor::by_name(pair.0).unwrap().mode(), Tally::default());
    for (batch, lists) in lists.chunks(BATCH).enumerate() {
        let case =
            |(n, forms): (usize, &Vec<Form>)| Maker::case(rng, format!("case{}", batch * BATCH + n), mode, forms);
        let cases: Vec<_> = lists.iter().enumerate().filter_map(case).collect();
        run_batch(rng, pair, &cases, &mut tally);
    }
    let (ran, refused) = tally.results.values().fold((0, 0), |sum, result| (sum.0 + result.0, sum.1 + result.1));
    println!(
        "{pair:?}: {ran} equal, {refused} with no rule, {} with no room, {} invalid",
        tally.crowded, tally.invalid
    );
    assert_none(&tally.faults);
    assert!(tally.crowded * 20 <= ran, "{} cases found no room", tally.crowded);
    tally
}

#[test]
fn every_form_is_refused_or_gives_the_same_state() {
    let mut rng = Rng::with_seed(std::env::var("RJITSU_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let (shared_one_in, rounds) = if judge::is_long_run() { (1, 1500) } else { (10, 30) };
    for pair @ (guest, host) in PAIRS {
        let [guest, host] = [guest, host].map(|name| Processor::by_name(name).unwrap().mode());
        let (shared, lacking): (Vec<_>, Vec<_>) =
            Form::all(guest).filter(|&form| is_testable(form)).partition(|form| form.exists_in(host));

        // A first look at every form that differs and at some that do not. The forms that have rules then get the most
        // cases, alone and in twos and threes.
        let sample: Vec<_> = shared.into_iter().filter(|_| rng.u32(..shared_one_in) == 0).collect();
        let first: Vec<_> = sample.iter().chain(&lacking).chain(&lacking).map(|&form| vec![form]).collect();
        let tally = run_all(&mut rng, pair, &first);
        assert!(tally.results.values().filter(|result| result.0 > 0).count() > 50, "too few cases were valid");
        let claims = Pair::new(pair.0.parse().unwrap(), pair.1.parse().unwrap()).unwrap();
        for (&form, &(equal, refused)) in &tally.results {
            assert_eq!(
                if claims.translates(form) { refused } else { equal },
                0,
                "the support table is wrong on {form:?}"
            );
        }
        let ruled: Vec<_> = lacking.iter().copied().filter(|&form| claims.translates(form)).collect();
        let exact: Vec<_> =
            ruled.iter().filter(|&&form| !rounds_freely(form) && !picks_its_nans(form)).copied().collect();

        let mut lists: Vec<_> = ruled.iter().flat_map(|&form| std::iter::repeat_n(vec![form], rounds)).collect();
        lists.extend(
            (0..exact.len() * rounds / 2).map(|n| (0..2 + n % 2).filter_map(|_| rng.choice(&exact).copied()).collect()),
        );
        let tally = run_all(&mut rng, pair, &lists);
        let untested = tally
            .results
            .iter()
            .filter(|(_, result)| **result == (0, 0))
            .map(|(form, _)| format!("no valid case of {form:?}"));
        assert_none(&untested.collect::<Vec<_>>());
    }
}
