//! Every encoding of every processor, with random operands: each runs or stops with a reason, and none panics.

use std::collections::BTreeSet;

use isa::{Decoder, Encoding, Flags, Form, Inst, Processor, Role};
use rjitsu_sim::{Reason, check_instruction};

use crate::support::{FAMILIES, Single};

/// Parts of the mnemonics that `docs/simulator.md` lists as not implemented.
const MISSING: &str = "_format_ _block buffer_store_lds v_interp screen_partition _src2_ gws_sema ds_bvh \
    _gs_reg_ ordered_ condxchg _barrier_arrive s_scratch_ _fork cbranch_join subvector s_rfe endpgm_saved \
    setkill sendmsghalt alloc_vgpr barrier_init barrier_join barrier_leave barrier_state wakeup_barrier waveid \
    mqsad_u32 cvt_scale_pk perm_pk16 permlane_idx_gen _ld_scale load_tr4 load_tr6 tensor_";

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
    let mode = Processor::by_name(gpu).unwrap().mode_with(lanes).unwrap();
    let (mut single, mut random, mut missing) = (Single::new(mode, 0), fastrand::Rng::with_seed(1), BTreeSet::new());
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
            single.run(inst);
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
