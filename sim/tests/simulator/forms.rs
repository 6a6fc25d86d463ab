//! Every encoding of every processor, with random operands: each runs or stops with a reason, and none panics.

use std::collections::BTreeSet;

use isa::{Decoder, Encoding, Flags, Form, Inst, Processor, Role};
use rjitsu_sim::{Dispatch, Machine, Options, Reason, check_instruction};

use crate::support::{FAMILIES, assemble};

/// Parts of the mnemonics that `docs/simulator.md` lists as not implemented.
const MISSING: &str = "_format_ _block buffer_store_lds v_interp screen_partition _src2_ gws_sema ds_bvh _gs_reg_ ordered_ \
    condxchg _barrier_arrive s_scratch_ _fork cbranch_join subvector s_rfe endpgm_saved setkill sendmsghalt alloc_vgpr \
    barrier_init barrier_join barrier_leave barrier_state wakeup_barrier waveid mqsad_u32 cvt_scale_pk perm_pk16 \
    permlane_idx_gen _ld_scale load_tr4 load_tr6 tensor_";

fn unsupported(form: Form) -> bool {
    let graphics = matches!(form.encoding(), Encoding::Image | Encoding::Export | Encoding::Interpolation);
    let modified_index =
        form.flags().contains(Flags::INDEXED) && form.flags().intersects(Flags::DPP | Flags::DPP8 | Flags::SDWA);
    graphics
        || modified_index
        || form.flags().contains(Flags::TFE)
        || MISSING.split(' ').any(|part| form.name().as_str().contains(part))
}

/// The form with random bits flipped, as far as it stays the same form.
fn randomised(mut inst: Inst, random: &mut fastrand::Rng) -> Inst {
    for _ in 0..24 {
        let mut words = [inst.words(), &[random.u32(..), random.u32(..)]].concat();
        words[random.usize(..inst.form().dwords())] ^= 1 << random.u32(..32);
        let decoded =
            Decoder::of(inst.mode()).decode(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        inst = decoded
            .ok()
            .filter(|other| other.form() == inst.form() && check_instruction(*other).is_ok())
            .unwrap_or(inst);
    }
    inst
}

fn exercise(gpu: &str, lanes: u32) {
    let processor = Processor::by_name(gpu).unwrap();
    let wave_size = format!("wavefront_size32 {}", u8::from(lanes == 32));
    let mut directives = vec!["next_free_vgpr 256", "next_free_sgpr 100", "group_segment_fixed_size 4096"];
    directives.extend((processor.generation() > 9).then_some(wave_size.as_str()));
    directives.extend(processor.has(isa::Feature::GFX90AInsts).then_some("accum_offset 128"));
    let options = Options { strict: false, step_limit: Some(1), ..Options::default() };
    let mut machine = Machine::new(gpu.parse().unwrap(), options).unwrap();
    machine.map_on_demand(|_, _| {});
    let module = machine.load(&assemble(gpu, lanes as usize, ".fill 8, 4", &directives)).unwrap();

    let (mode, mut random, mut missing) =
        (processor.mode_with(lanes).unwrap(), fastrand::Rng::with_seed(1), BTreeSet::new());
    for form in Form::all(mode).filter(|&form| !unsupported(form)) {
        let blank = Inst::new(form, mode);
        // In these, the immediate picks among many things.
        let selects = form.slot(Role::Simm16).is_some()
            || ["barrier", "sendmsg"].iter().any(|part| form.name().as_str().contains(part));
        let transposes_in_wave64 = lanes == 64 && form.name().as_str().contains("load_tr");
        if matches!(check_instruction(blank), Err(Reason::Unimplemented(_))) && !selects && !transposes_in_wave64 {
            missing.insert(form.name().as_str());
        }
        for inst in [blank, randomised(blank, &mut random), randomised(blank, &mut random)] {
            let bytes: Vec<u8> = inst.words().iter().flat_map(|word| word.to_le_bytes()).collect();
            machine.write(module.symbol("test").unwrap(), &bytes).unwrap();
            let dispatch = Dispatch { grid: [lanes, 1, 1], workgroup: [lanes as u16, 1, 1], ..Dispatch::default() };
            let run = std::panic::AssertUnwindSafe(|| machine.run(module.kernel("test").unwrap(), &dispatch));
            assert!(std::panic::catch_unwind(run).is_ok(), "{inst} panicked on {gpu}");
        }
    }
    assert!(missing.is_empty(), "not implemented on {gpu}: {missing:?}");
}

#[test]
fn in_the_usual_wave_size() {
    FAMILIES.into_iter().for_each(|gpu| exercise(gpu, if gpu.starts_with("gfx9") { 64 } else { 32 }));
}

#[test]
fn in_waves_of_64_on_rdna() {
    ["gfx1030", "gfx1100", "gfx1201"].into_iter().for_each(|gpu| exercise(gpu, 64));
}
