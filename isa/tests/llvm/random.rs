//! Every form of every family, with random operands and fields.

use fastrand::Rng;
use rjitsu_isa::{Decoder, File, Float, Form, Inst, Mode, Operand, Part, Processor, Reg, Role, Slot, Special};

use crate::judge::{assemble, assert_none, bytes_of, disassemble, rebuild};

fn modes() -> impl Iterator<Item = Mode> {
    let names = "gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1151 gfx1201 gfx1250";
    let processors = names.split(' ').map(|name| Processor::by_name(name).unwrap());
    processors.flat_map(|processor| [32, 64].into_iter().filter_map(|lanes| processor.mode_with(lanes)))
}

fn random_operand(rng: &mut Rng, count: u8) -> Operand {
    let aligned = |index: u16| index - index % u16::from(count.clamp(1, 4).next_power_of_two());
    let part = rng.choice([Part::Whole, Part::Low, Part::High]).unwrap();
    match rng.u8(..12) {
        0..2 => Reg::scalar(aligned(rng.u16(..84)), count).into(),
        2 => Reg::scalar(aligned(rng.u16(102..128)), count).into(),
        3..7 => Reg { part, ..Reg::vector(aligned(rng.u16(..220)), count) }.into(),
        7 => Reg::new(File::Accumulator, aligned(rng.u16(..220)), count).into(),
        8 => Operand::Int(rng.i8(-16..=64)),
        9 => Operand::Float(rng.choice(Float::ALL).unwrap()),
        10 => {
            let bits = rng.u64(..);
            let literals = [bits as u32, bits as u16 as u32, bits as u32 % 64, 0x3c00, 0x3f80_0000, !0];
            if rng.u8(..4) == 0 { Operand::Literal64(bits) } else { Operand::Literal(rng.choice(literals).unwrap()) }
        }
        _ => {
            rng.choice([Operand::Null, Operand::Special(Special::Scc), Operand::Special(Special::SharedBase)]).unwrap()
        }
    }
}

fn random_field(rng: &mut Rng, slot: &Slot) -> u32 {
    match slot.role {
        // LLVM crashes on other values of these.
        Role::DstSel | Role::Src0Sel | Role::Src1Sel => rng.u32(..7),
        Role::DstUnused => rng.u32(..3),
        _ if rng.u8(..3) == 0 => 0,
        _ if slot.ty == rjitsu_isa::Type::Signed => (rng.i32(..) >> rng.u32(8..32)) as u32,
        _ => rng.u32(..) >> rng.u32(..32) & slot.value_mask(),
    }
}

fn random_inst(rng: &mut Rng, form: Form, mode: Mode) -> Inst {
    let mut inst = Inst::new(form, mode);
    for slot in form.slots().filter(|slot| !slot.is_operand()) {
        let _ = inst.set_field_at(slot, random_field(rng, slot));
    }
    for slot in form.operands() {
        let count = inst.width(slot);
        let _ = (0..50).find(|_| inst.set_operand_at(slot, random_operand(rng, count)).is_ok());
    }
    inst
}

#[test]
fn every_form_encodes_and_prints_as_llvm_does() {
    let rounds = if std::env::var_os("RJITSU_LONG").is_some() { 60 } else { 3 };
    let (mut rng, mut faults) = (Rng::with_seed(2), Vec::new());
    for mode in modes() {
        let forms = Form::all(mode).flat_map(|form| std::iter::repeat_n(form, rounds));
        // Decoding again settles which form owns an encoding that two could claim.
        let made = forms.map(|form| bytes_of(&random_inst(&mut rng, form, mode))).collect::<Vec<_>>();
        // Only what LLVM would assemble to the same bytes is an instruction; its disassembler takes much more.
        let read = disassemble(mode, &made);
        let texts = read.iter().map(|answer| answer.as_ref().map_or("", |answer| &answer.text));
        let (mut compared, assembled) = (0, assemble(mode, texts));
        for ((bytes, answer), again) in made.iter().zip(read).zip(assembled) {
            let valid = again.is_some_and(|again| again.bytes == *bytes);
            let Some(answer) = answer.filter(|answer| valid && !answer.text.contains("/*")) else { continue };
            compared += 1;
            match Decoder::of(mode).decode(bytes) {
                Ok(inst) if inst.to_string() != answer.text => {
                    faults.push(format!("{mode:?}: {inst:?} should be {}", answer.text))
                }
                Ok(inst) if rebuild(&inst) != Ok(inst) => {
                    faults.push(format!("{mode:?}: {inst:?} encodes as {:?}", rebuild(&inst)))
                }
                Ok(_) => {}
                Err(error) => faults.push(format!("{mode:?}: {}: {error}", answer.text)),
            }
        }
        println!("{mode:?}: {compared} of {} compared", made.len());
        assert!(compared * 10 > made.len() * 6, "LLVM accepts only {compared} of {} on {mode:?}", made.len());
    }
    assert_none(&faults);
}

#[test]
fn arbitrary_bytes_decode_losslessly_or_not_at_all() {
    let mut rng = Rng::with_seed(3);
    for mode in modes() {
        let mut decoded = 0;
        for _ in 0..50_000 {
            let bytes: Vec<u8> = (0..rng.usize(..24)).map(|_| rng.u8(..)).collect();
            if let Ok(inst) = Decoder::of(mode).decode(&bytes) {
                decoded += 1;
                assert!(bytes.starts_with(&bytes_of(&inst)), "{inst:?}");
                assert!(inst.to_string().starts_with(inst.name().as_str()));
            }
        }
        assert!(decoded > 10_000);
    }
}
