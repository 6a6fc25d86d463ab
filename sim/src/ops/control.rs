//! Scalar instructions that are not arithmetic: jumps, waits, barriers, messages and hardware registers.

use isa::{Family, Feature, Role};

use super::operand::{Scalar, Site};
use super::{Run, nothing, run};
use crate::emulator::context::Context;
use crate::emulator::waits::{Counter, Effect, Pending, Span};
use crate::emulator::wave::{M0, MODE_BANKS_SHIFT, MODE_INDEXING, MODE_SKIP_VECTOR, Wave};
use crate::gpu::COMPUTE_UNITS;
use crate::memory::{LDS_APERTURE, PRIVATE_APERTURE};
use crate::stop::{Fault, Reason};

/// `None` if the instruction is not one of these.
pub(super) fn compile(site: &Site) -> Option<Result<Run, Fault>> {
    let name = site.name().strip_prefix("s_")?;
    let immediate = site.field(Role::Simm16);
    Some(match name {
        // These steer timing, tracing or hazards, or count what compute code never starts.
        "nop"
        | "clause"
        | "delay_alu"
        | "wait_alu"
        | "waitcnt_depctr"
        | "wait_xcnt"
        | "setprio"
        | "setprio_inc_wg"
        | "inst_prefetch"
        | "set_inst_prefetch_distance"
        | "icache_inv"
        | "wakeup"
        | "version"
        | "incperflevel"
        | "decperflevel"
        | "ttracedata"
        | "ttracedata_imm"
        | "waitcnt_expcnt"
        | "wait_expcnt"
        | "wait_samplecnt"
        | "wait_bvhcnt"
        | "wait_tensorcnt"
        | "wait_event" => nothing(),
        // No debugger is attached.
        _ if name.starts_with("cbranch_cdbg") => nothing(),
        "sleep" | "sleep_var" | "monitor_sleep" => run(|cx| {
            cx.yielded = true;
            Ok(())
        }),
        "endpgm" => run(|cx| cx.end_wave()),
        "code_end" => run(|_| Err(Reason::Undefined("the wave ran past the end of the code".into()).into())),
        "sethalt" if immediate & 1 == 0 => nothing(),
        "sethalt" => run(|cx| match cx.wave.asked_to_abort {
            true => trap(cx, ABORT),
            false => Err(Reason::Undefined("the wave halted, and nothing will resume it".into()).into()),
        }),
        // On these the trap may do nothing, so compilers go on to ask the host for an abort, and halt.
        "trap" if immediate & 0xff == ABORT && site.gpu.has(Feature::PrivEnabledTrap2NopBug) => nothing(),
        // The debug trap returns at once when there is no debugger.
        "trap" if immediate & 0xff == 3 => nothing(),
        "trap" => run(move |cx| trap(cx, immediate & 0xff)),

        "branch" => branch(site, Scalar::ZERO, false),
        "cbranch_scc0" | "cbranch_scc1" => branch(site, Scalar::Scc, name.ends_with('1')),
        "cbranch_vccz" | "cbranch_vccnz" => branch(site, Scalar::VccZero, !name.ends_with("nz")),
        "cbranch_execz" | "cbranch_execnz" => branch(site, Scalar::ExecZero, !name.ends_with("nz")),
        "call_b64" | "call_i64" => jump(site, Ok(Scalar::Constant(branch_target(site)))),
        "getpc_b64" | "get_pc_i64" => {
            // RDNA4 leaves it to the code to extend the sign of the 48 bits.
            let next = (site.address + 4) & if site.gpu.family() == Family::Rdna4 { (1 << 48) - 1 } else { u64::MAX };
            read_value(site, move |_| next)
        }
        "setpc_b64" | "set_pc_i64" | "swappc_b64" | "swap_pc_i64" => jump(site, site.scalar(Role::Src0)),
        "add_pc_i64" => site.scalar(Role::Src0).and_then(|distance| {
            run(move |cx| {
                cx.wave.pc = cx.wave.pc.wrapping_add(distance.read(cx.wave)) & !3;
                Ok(())
            })
        }),

        _ if name.starts_with("wait") => wait(site, name)?,
        "barrier" => run(|cx| {
            cx.signal_barrier();
            cx.wait_at_barrier();
            Ok(())
        }),
        "barrier_signal" | "barrier_signal_isfirst" | "barrier_wait" => split_barrier(site, name),
        "sendmsg" | "sendmsg_rtn_b32" | "sendmsg_rtn_b64" => message(site),
        "get_shader_cycles_u64" => read_value(site, |cx| cx.clock()),

        "getreg_b32" => get_register(site),
        "setreg_b32" | "setreg_imm32_b32" => set_register(site),
        "round_mode" => change_mode(site, 0xf, move |_| immediate),
        "denorm_mode" => change_mode(site, 0xf0, move |_| immediate << 4),
        "set_vgpr_msb" => {
            change_mode(site, BANKS, move |_| u32::from((immediate as u8).rotate_left(2)) << MODE_BANKS_SHIFT)
        }
        "setvskip" => site.scalar(Role::Src0).and_then(|value| {
            let bit = site.scalar(Role::Src1)?;
            change_mode(site, MODE_SKIP_VECTOR, move |wave| {
                (value.read(wave) >> (bit.read(wave) & 31) & 1) as u32 * MODE_SKIP_VECTOR
            })
        }),
        "set_gpr_idx_off" => change_mode(site, MODE_INDEXING, |_| 0),
        "set_gpr_idx_on" => set_index(site, 0xf0ff, site.field(Role::Src1), MODE_INDEXING),
        "set_gpr_idx_idx" => set_index(site, 0x00ff, 0, 0),
        "set_gpr_idx_mode" => set_index(site, 0xf000, immediate, 0),
        _ => return None,
    })
}

const ABORT: u32 = 2;

fn trap(cx: &mut Context, code: u32) -> Result<(), Fault> {
    cx.finish_access()?;
    cx.group.caches.write_back(cx.memory)?;
    Err(Reason::Trap(code).into())
}

fn branch_target(site: &Site) -> u64 {
    (site.address + 4).wrapping_add_signed(4 * i64::from(site.field(Role::Simm16) as i16))
}

fn branch(site: &Site, condition: Scalar, taken_if: bool) -> Result<Run, Fault> {
    let target = branch_target(site);
    run(move |cx| {
        if (condition.read(cx.wave) != 0) == taken_if {
            cx.wave.pc = target;
        }
        Ok(())
    })
}

/// Goes to `target`, and leaves the next instruction's address in the destination, if there is one.
fn jump(site: &Site, target: Result<Scalar, Fault>) -> Result<Run, Fault> {
    let (target, link) = (target?, site.scalar_dest(Role::Sdst).ok());
    run(move |cx| {
        let target = target.read(cx.wave) & !3;
        let next = std::mem::replace(&mut cx.wave.pc, target);
        link.inspect(|link| link.write(cx.wave, next));
        Ok(())
    })
}

fn wait(site: &Site, name: &str) -> Option<Result<Run, Fault>> {
    use Counter::{Async, Lds, Load, Store};
    let immediate = site.field(Role::Simm16);
    // A field of all ones waits for nothing.
    let field = |value: u32, bits: u32| Some(value & ((1 << bits) - 1)).filter(|count| count + 1 != 1 << bits);
    let count = |first: u32, bits: u32| field(immediate >> first, bits);
    let split_load_count = field(immediate & 15 | immediate >> 14 << 4, 6);
    let counts = match (name, site.gpu.generation()) {
        ("waitcnt", 9) => vec![(Load, split_load_count), (Lds, count(8, 4))],
        ("waitcnt", 10) => vec![(Load, split_load_count), (Lds, count(8, 6))],
        ("waitcnt", 11) => vec![(Load, count(10, 6)), (Lds, count(4, 6))],
        ("waitcnt" | "wait_idle", _) => return Some(run(|cx| cx.wait_for_all())),
        ("waitcnt_vmcnt" | "wait_loadcnt", _) => vec![(Load, count(0, 6))],
        ("waitcnt_vscnt" | "wait_storecnt", _) => vec![(Store, count(0, 6))],
        ("waitcnt_lgkmcnt" | "wait_dscnt", _) => vec![(Lds, count(0, 6))],
        ("wait_kmcnt", _) => vec![(Counter::Scalar, count(0, 5))],
        ("wait_asynccnt", _) => vec![(Async, count(0, 6))],
        ("wait_loadcnt_dscnt", _) => vec![(Load, count(8, 6)), (Lds, count(0, 6))],
        ("wait_storecnt_dscnt", _) => vec![(Store, count(8, 6)), (Lds, count(0, 6))],
        _ => return None,
    };
    let counts: Vec<(Counter, u32)> =
        counts.into_iter().filter_map(|(counter, count)| Some((counter, count?))).collect();
    Some(site.scalar(Role::Sdst).and_then(|extra| {
        run(move |cx| {
            let extra = extra.read(cx.wave) as usize & 63;
            counts.iter().try_for_each(|&(counter, count)| cx.wait(counter, count as usize + extra))
        })
    }))
}

fn split_barrier(site: &Site, name: &str) -> Result<Run, Fault> {
    const WORKGROUP: u16 = -1i16 as u16;
    const CLUSTER: u16 = -3i16 as u16;
    let id = site.inst.field(Role::Simm16).map(u64::from).or(site.inst.constant(Role::Src0));
    match (id.map(|id| id as u16), name) {
        // Workgroups are never launched in clusters.
        (Some(CLUSTER), "barrier_signal" | "barrier_wait") => nothing(),
        (Some(WORKGROUP), "barrier_wait") => run(|cx| {
            cx.wait_at_barrier();
            Ok(())
        }),
        (Some(WORKGROUP), _) => {
            let reports = name.ends_with("isfirst");
            run(move |cx| {
                let first = cx.signal_barrier();
                cx.wave.scc = if reports { first } else { cx.wave.scc };
                Ok(())
            })
        }
        _ => Err(Reason::Unimplemented("named barriers".into()).into()),
    }
}

fn message(site: &Site) -> Result<Run, Fault> {
    const INTERRUPT: u32 = 1;
    const ABORT_QUEUE: u32 = 0x400;
    const DEALLOCATE_VGPRS: u32 = 3;
    const GET_DOORBELL: u32 = 128;
    const GET_REAL_TIME: u32 = 131;
    let id = site.inst.field(Role::Simm16).unwrap_or(site.field(Role::Src0));
    match id & if site.gpu.generation() < 11 { 0xf } else { 0xff } {
        INTERRUPT => run(|cx| {
            cx.wave.asked_to_abort = cx.wave.word(M0) & ABORT_QUEUE != 0;
            cx.memory.platform.interrupt(cx.wave.word(M0));
            Ok(())
        }),
        DEALLOCATE_VGPRS if site.gpu.generation() >= 11 => nothing(),
        GET_DOORBELL => late_result(site, |_| 0),
        GET_REAL_TIME => late_result(site, |cx| cx.clock()),
        other => Err(Reason::Unimplemented(format!("message {other}")).into()),
    }
}

fn read_value(site: &Site, value: impl Fn(&mut Context) -> u64 + 'static) -> Result<Run, Fault> {
    let dest = site.scalar_dest(Role::Sdst)?;
    run(move |cx| {
        let value = value(cx);
        dest.write(cx.wave, value);
        Ok(())
    })
}

/// A scalar result that must be waited for, as that of a scalar load must.
pub(super) fn late_result(site: &Site, value: fn(&mut Context) -> u64) -> Result<Run, Fault> {
    let (read, dest, gpu) = (read_value(site, value)?, site.scalar_dest(Role::Sdst)?, site.gpu);
    run(move |cx| {
        read(cx).and_then(|()| cx.issue(scalar_operation(gpu, Span::scalar(dest.index, 1 + usize::from(dest.pair)))))
    })
}

/// How the counters see scalar memory and messages.
pub(super) fn scalar_operation(gpu: crate::Gpu, destination: Span) -> Pending {
    let counter = if gpu.generation() < 12 { Counter::Lds } else { Counter::Scalar };
    Pending { counter, in_order: false, destination, effect: Effect::None }
}

const BANKS: u32 = 0xff << MODE_BANKS_SHIFT;

fn change_mode(site: &Site, mask: u32, value: impl Fn(&Wave) -> u32 + 'static) -> Result<Run, Fault> {
    let gpu = site.gpu;
    run(move |cx| {
        cx.wave.mode = cx.wave.mode & !mask | value(cx.wave) & mask;
        cx.wave.refresh_setting(&gpu);
        Ok(())
    })
}

/// Sets the parts of M0 in `mask`: the index from the source, and the operands that it applies to.
fn set_index(site: &Site, mask: u32, operands: u32, mode: u32) -> Result<Run, Fault> {
    let (index, refresh) = (site.scalar(Role::Src0)?, change_mode(site, mode, move |_| mode)?);
    run(move |cx| {
        let value = index.read(cx.wave) as u32 & 0xff | operands << 12;
        cx.wave.set_word(M0, cx.wave.word(M0) & !mask | value & mask);
        refresh(cx)
    })
}

/// The id of a hardware register, and the first bit and the mask of the field in it.
fn register_field(site: &Site) -> (u32, u32, u32) {
    let immediate = site.field(Role::Simm16);
    let first = immediate >> 6 & 31;
    (immediate & 63, first, u32::MAX >> (31 - (immediate >> 11 & 31)) << first)
}

const MODE: u32 = 1;

fn get_register(site: &Site) -> Result<Run, Fault> {
    let (id, first, mask) = register_field(site);
    let whole: fn(&mut Context) -> u64 = match (id, site.gpu.generation()) {
        (MODE, _) => |cx| cx.wave.mode.into(),
        // Status, and trap and exception flags. No exception is ever raised.
        (2, ..12) => |cx| {
            u64::from(cx.wave.scc) | Scalar::ExecZero.read(cx.wave) << 9 | Scalar::VccZero.read(cx.wave) << 10 | 1 << 16
        },
        (3, ..12) | (17..=19, 12) => |_| 0,
        // Where the wave runs. Resident waves have different ids.
        (4, 9) => |cx| (((cx.wave.private.slot % COMPUTE_UNITS) << 8) | (cx.wave.private.slot / COMPUTE_UNITS)) as u64,
        (23, 10..) => |cx| {
            (((cx.wave.private.slot % 2) << 10) | (cx.wave.private.slot / 2 % 4) << 8 | (cx.wave.private.slot / 8))
                as u64
        },
        (24, 10..) => |_| 0,
        (20, 9) if site.gpu.has(Feature::GFX940Insts) => |_| 0,
        (15, ..12) => |_| LDS_APERTURE >> 48 << 16 | PRIVATE_APERTURE >> 48,
        (20, 10..) => |cx| cx.wave.flat_scratch,
        (21, 10..) => |cx| cx.wave.flat_scratch >> 32,
        // The scheduling mode, and the cluster's size: there is no cluster.
        (26 | 28, 12) => |_| 0,
        (29, 10 | 11) => |cx| cx.clock() & 0xf_ffff,
        (29, 12) => |cx| cx.clock(),
        (30, 12) => |cx| cx.clock() >> 32,
        _ => return Err(Reason::Unimplemented(format!("reading hardware register {id}")).into()),
    };
    read_value(site, move |cx| ((whole(cx) as u32 & mask) >> first).into())
}

fn set_register(site: &Site) -> Result<Run, Fault> {
    let (id, first, mask) = register_field(site);
    let literal = site.inst.constant(Role::Imm);
    let source = literal.map_or_else(|| site.scalar(Role::Sdst), |literal| Ok(Scalar::Constant(literal)))?;
    match (id, site.gpu.generation(), literal) {
        // The literal's own bits 19 to 12 become the banks, whatever field it is meant for.
        (MODE, _, Some(literal)) if site.gpu.family() == Family::Gfx125 => {
            change_mode(site, mask | BANKS, move |_| (literal as u32) << first & !BANKS | literal as u32 & BANKS)
        }
        (MODE, ..) => change_mode(site, mask, move |wave| (source.read(wave) as u32) << first),
        (20 | 21, 10, _) => run(move |cx| {
            let shift = 32 * (id - 20);
            let (mask, value) = (u64::from(mask) << shift, source.read(cx.wave) << first << shift);
            cx.wave.flat_scratch = cx.wave.flat_scratch & !mask | value & mask;
            Ok(())
        }),
        // Exception flags, and the scheduling mode, which only concerns hazards.
        (3, ..12, _) | (17..=19 | 26, 12, _) => nothing(),
        _ => Err(Reason::Unimplemented(format!("writing hardware register {id}")).into()),
    }
}
