//! DS instructions: LDS, the lane permutes that borrow its crossbar, and the global wave barrier.

use isa::{Family, Flags, Role};

use super::atomic::Atomic;
use super::transpose::Transpose;
use super::{Shape, lane_value, set_lane_value};
use crate::emulator::context::Context;
use crate::emulator::waits::{Counter, Effect, Pending, Span};
use crate::emulator::wave::{M0, Row, Wave, each_lane, lanes_in};
use crate::ops::operand::{Rows, Site};
use crate::ops::valu::dpp::Shuffle;
use crate::ops::valu::write_lanes;
use crate::ops::{Run, nothing, run};
use crate::stop::{Fault, Reason};

pub(in crate::ops) fn compile(site: &Site) -> Result<Run, Fault> {
    let name = site.name().trim_start_matches("ds_");
    let operation = name.split('_').next().unwrap_or(name).trim_end_matches("st64").trim_end_matches('2');
    let behaviour = match operation {
        "nop" => nothing(),
        "gws" => global_sync(site, name),
        _ if site.is(Flags::GDS) || site.bit(Role::Gds, 0) => Err(Reason::Unimplemented("GDS".into()).into()),
        _ if name.contains("src2") => Err(site.unimplemented()),
        "read" | "load" => load(site),
        "write" | "store" => store(site),
        "swizzle" => swizzle(site),
        "permute" | "bpermute" => permute(site, operation == "bpermute"),
        "append" | "consume" => count_lanes(site, operation == "append"),
        "wrxchg" | "storexchg" => atomic(site, &format!("swap_{}", name.rsplit('_').next().unwrap_or(name))),
        _ => atomic(site, name),
    }?;
    let (dest, stores) = (site.try_rows(Role::Vdst), matches!(operation, "write" | "store"));
    let destination = dest.map_or(Span::NONE, |dest| dest.span().half(site.half(Role::Vdst)));
    run(move |cx| {
        cx.wave.waits.check_destination(destination, Some(Counter::Lds), true)?;
        cx.finish_lds_store();
        behaviour(cx)?;
        let effect = if stores { Effect::LdsStore } else { Effect::None };
        cx.issue(Pending { counter: Counter::Lds, in_order: true, destination, effect })
    })
}

/// The one or two addresses of each lane.
struct Addresses {
    /// Without a register, the lanes lie side by side from M0.
    row: Option<usize>,
    m0_mask: u32,
    offsets: Vec<u32>,
}

impl Addresses {
    fn of(site: &Site, size: usize) -> Self {
        let unit = size as u32 * if site.name().contains("st64") || site.name().contains("stride64") { 64 } else { 1 };
        let offsets = match site.inst.field(Role::Offset1) {
            Some(second) => vec![site.field(Role::Offset0) * unit, second * unit],
            None => vec![site.field(Role::Offset)],
        };
        let m0_mask = if site.gpu.family() == Family::Gfx125 { 0xf_ffff } else { 0xffff };
        Self { row: site.try_rows(Role::Addr).map(|rows| rows.first), m0_mask, offsets }
    }

    /// Before the offsets. It is a copy, since a load may overwrite the register.
    #[inline]
    fn bases(&self, wave: &Wave) -> Row {
        match self.row {
            Some(row) => wave.vgprs[row],
            None => Row(std::array::from_fn(|lane| (wave.word(M0) & self.m0_mask) + 4 * lane as u32)),
        }
    }
}

fn load(site: &Site) -> Result<Run, Fault> {
    let (shape, dest) = (Shape::of(site)?, site.rows(Role::Vdst)?.first);
    let (addresses, transpose) = (Addresses::of(site, shape.size), Transpose::of(site, shape.size)?);
    run(move |cx| {
        // The buffer for held stores is free, since the last has just been performed.
        let (bases, exec, data) =
            (addresses.bases(cx.wave), cx.wave.exec(), &mut cx.group.held_stores[cx.wave.index].data);
        for (index, &offset) in addresses.offsets.iter().enumerate() {
            if transpose.is_some() {
                data.fill(0);
            }
            cx.group.lds.gather(exec, &bases, offset, shape.size, data)?;
            transpose.inspect(|transpose| transpose.apply(data, cx.wave.lanes()));
            shape.unpack(data, cx.wave, dest + index * shape.size / 4, exec);
        }
        Ok(())
    })
}

fn store(site: &Site) -> Result<Run, Fault> {
    let shape = Shape::of(site)?;
    let addresses = Addresses::of(site, shape.size);
    let sources: Vec<Rows> = [Role::Data0, Role::Data1].into_iter().filter_map(|role| site.try_rows(role)).collect();
    run(move |cx| {
        let (bases, exec) = (addresses.bases(cx.wave), cx.wave.exec());
        for (&offset, source) in addresses.offsets.iter().zip(&sources) {
            cx.finish_lds_store();
            let held = &mut cx.group.held_stores[cx.wave.index];
            held.addresses = [0; 64];
            each_lane(exec, |lane| held.addresses[lane] = bases[lane].wrapping_add(offset));
            cx.group.lds.check_all(exec, &held.addresses, shape.size)?;
            (held.lanes, held.size) = (exec, shape.size);
            shape.pack(&mut held.data, cx.wave, source.first, exec);
        }
        if !cx.device.strict {
            cx.finish_lds_store();
        }
        Ok(())
    })
}

fn atomic(site: &Site, name: &str) -> Result<Run, Fault> {
    let Atomic { size, compute } = Atomic::parse(site, name)?;
    let (addresses, dest, first) = (Addresses::of(site, size), site.try_rows(Role::Vdst), site.rows(Role::Data0)?);
    let sources = [first, site.try_rows(Role::Data1).unwrap_or(first)];
    run(move |cx| {
        let bases = addresses.bases(cx.wave);
        for lane in lanes_in(cx.wave.exec()) {
            // An exchange with two addresses has an operand for each.
            let operands = sources.map(|source| lane_value(cx.wave, source.first, size, lane));
            for (index, &offset) in addresses.offsets.iter().enumerate() {
                let change = |old| compute(old, operands[index], operands[1]);
                let old = cx.group.lds.update(bases[lane].wrapping_add(offset), size, &change)?;
                dest.inspect(|dest| set_lane_value(cx.wave, dest.first + index * size / 4, size, lane, old));
            }
        }
        Ok(())
    })
}

/// Adds the number of active lanes to a counter, or takes it away. All get the old value.
fn count_lanes(site: &Site, adds: bool) -> Result<Run, Fault> {
    let (addresses, dest) = (Addresses::of(site, 4), site.rows(Role::Vdst)?.first);
    run(move |cx| {
        let (address, exec) = (addresses.bases(cx.wave)[0] + addresses.offsets[0], cx.wave.exec());
        let change = i64::from(exec.count_ones()) * if adds { 1 } else { -1 };
        let old = cx.group.lds.update(address, 4, &|old| old.wrapping_add_signed(change))?;
        write_lanes(cx.wave, dest, &Row([old as u32; 64]), exec);
        Ok(())
    })
}

fn gather(cx: &mut Context, shuffle: &Shuffle, source: usize, dest: usize) -> Result<(), Fault> {
    let (exec, mut values) = (cx.wave.exec(), Row::ZERO);
    shuffle.gather(exec, &cx.wave.vgprs[source], &mut values);
    write_lanes(cx.wave, dest, &values, exec);
    Ok(())
}

/// A fixed pattern within each 32 lanes.
fn swizzle(site: &Site) -> Result<Run, Fault> {
    let (source, dest, pattern) =
        (site.rows(Role::Addr)?.first, site.rows(Role::Vdst)?.first, site.field(Role::Offset) as usize);
    let (mask, middle, top) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    let shuffle = Shuffle::new(|lane| {
        let within = match pattern {
            // The order of an FFT, a rotation, a permutation of each four, and bit masks.
            0xe000.. => usize::from((lane as u8).reverse_bits() >> 3) >> mask.count_ones() | lane & mask,
            0xc000.. => lane & mask | (lane + if top & 1 == 1 { 32 - middle } else { middle }) & !mask,
            0x8000.. => lane & !3 | pattern >> (lane % 4 * 2) & 3,
            _ => (lane & mask | middle) ^ top,
        };
        Some(lane & 32 | within & 31)
    });
    run(move |cx| gather(cx, &shuffle, source, dest))
}

/// Each lane names another, by a byte address, to read from if `backward` and else to write to.
fn permute(site: &Site, backward: bool) -> Result<Run, Fault> {
    let (selectors, source, dest) =
        (site.rows(Role::Addr)?.first, site.rows(Role::Data0)?.first, site.rows(Role::Vdst)?.first);
    let (offset, fetch_inactive) = (site.field(Role::Offset), site.name().contains("_fi_"));
    // gfx10 and gfx11 run a wave of 64 as two halves that cannot reach each other.
    let reach = if matches!(site.gpu.generation(), 10 | 11) { 32 } else { site.lanes() };
    run(move |cx| {
        let selectors = &cx.wave.vgprs[selectors];
        let named =
            |lane: usize| lane & !(reach - 1) | (selectors[lane].wrapping_add(offset) as usize / 4) & (reach - 1);
        let mut senders = [None; 64];
        if !backward {
            lanes_in(cx.wave.exec()).for_each(|lane| senders[named(lane)] = Some(lane));
        }
        let mut shuffle = Shuffle::new(|lane| if backward { Some(named(lane)) } else { senders[lane] });
        shuffle.fetch_inactive = fetch_inactive;
        gather(cx, &shuffle, source, dest)
    })
}

fn global_sync(site: &Site, name: &str) -> Result<Run, Fault> {
    if !matches!(name, "gws_init" | "gws_barrier") {
        return Err(site.unimplemented());
    }
    let (source, offset, waits, address) =
        (site.rows(Role::Data0)?.first, site.field(Role::Offset), name == "gws_barrier", site.address);
    run(move |cx| {
        let wave = &mut *cx.wave;
        let value = wave.vgprs[source][wave.exec().trailing_zeros() as usize % 64];
        let barrier = &mut cx.device.global_barriers[((wave.word(M0) >> 16) + offset) as usize % 64];
        match wave.gws_round {
            _ if !waits => barrier.remaining = value,
            Some(round) if round != barrier.round => wave.gws_round = None,
            Some(_) => {}
            // The last to arrive releases the others, and sets the count for the next round.
            None if barrier.remaining == 0 => (barrier.remaining, barrier.round) = (value, barrier.round + 1),
            None => (barrier.remaining, wave.gws_round) = (barrier.remaining - 1, Some(barrier.round)),
        }
        if wave.gws_round.is_some() {
            (wave.pc, cx.yielded) = (address, true);
        }
        Ok(())
    })
}
