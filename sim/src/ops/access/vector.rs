//! Flat, global, scratch and buffer instructions.

use isa::{Encoding, Family, Feature, Flags, Role};

use super::address::Addressing;
use super::atomic::Atomic;
use super::in_flight::Unfinished;
use super::transpose::Transpose;
use super::{Shape, lane_value, set_lane_value};
use crate::Gpu;
use crate::emulator::context::Context;
use crate::emulator::lds::LdsWrite;
use crate::emulator::waits::{Counter, Effect, Pending, Span};
use crate::emulator::wave::{M0, lanes_in};
use crate::memory::cache::{Route, Scope};
use crate::ops::operand::{Rows, Site};
use crate::ops::{Run, nothing, run};
use crate::stop::Fault;

pub(in crate::ops) fn compile(site: &Site) -> Result<Run, Fault> {
    let name = site.name().split_once('_').map_or("", |(_, name)| name);
    match name.split_once('_').unwrap_or((name, "")) {
        _ if site.is(Flags::TFE) || ["format", "block", "store_lds"].iter().any(|part| name.contains(part)) => {
            Err(site.unimplemented())
        }
        ("prefetch", _) => nothing(),
        ("atomic", operation) => atomic(site, operation),
        ("load", _) if site.is(Flags::LDS_DMA) => load_to_lds(site),
        ("load", _) => load(site),
        ("store", _) => store(site),
        _ => cache_control(site, name),
    }
}

/// What the cache bits of a load, a store or a cache instruction ask for.
fn scope(site: &Site) -> Scope {
    let bit = |bit| site.bit(Role::Cpol, bit);
    let (glc, dlc, sc1) = (bit(0) && site.is(Flags::LOADS), bit(2), bit(4));
    let (agent, workgroup) = match site.gpu.generation() {
        9 if site.gpu.has(Feature::GFX940Insts) => (sc1, true),
        10 => (glc && dlc, glc),
        9 | 11 => (glc, false),
        _ => (bit(4), bit(3)),
    };
    if agent {
        Scope::Agent
    } else if workgroup {
        Scope::Workgroup
    } else {
        Scope::Unit
    }
}

fn route(cx: &Context, scope: Scope) -> Route {
    Route { scope: if cx.device.strict { scope } else { Scope::Agent }, unit: cx.wave.unit }
}

fn store_counter(gpu: Gpu) -> Counter {
    if gpu.generation() == 9 { Counter::Load } else { Counter::Store }
}

/// How the wait counters see an instruction.
#[derive(Clone, Copy)]
struct Counting {
    counter: Counter,
    flat: bool,
    in_order: bool,
    destination: Span,
    /// Whether its completion makes the workgroup's stores visible.
    releases: bool,
}

impl Counting {
    fn of(site: &Site, dest: Option<Rows>) -> Self {
        let (flat, gpu) = (site.inst.encoding() == Encoding::Flat, site.gpu);
        let in_order = !flat || gpu.generation() > 9;
        Self {
            counter: if dest.is_some() { Counter::Load } else { store_counter(gpu) },
            flat,
            in_order,
            destination: dest.map_or(Span::NONE, |dest| dest.span().half(site.half(data_role(site, Role::Vdst)))),
            releases: dest.is_none() && !gpu.needs_write_back(),
        }
    }

    /// Finds the addresses, after checking that the destination is free.
    fn begin(self, cx: &mut Context, addressing: &Addressing) -> Result<(), Fault> {
        // From gfx12, loads are counted in order but may write their registers in any.
        let (destination, lands_last) = (self.destination.in_lanes(cx.wave.exec()), cx.device.gpu.generation() < 12);
        cx.wave.waits.check_destination(destination, self.in_order.then_some(self.counter), lands_last)?;
        cx.finish_access()?;
        addressing.resolve(cx.wave, &mut cx.in_flight.transfer.places)?;
        if cx.in_flight.transfer.places.lds != 0 {
            cx.finish_lds_store();
        }
        Ok(())
    }

    /// A flat access counts twice, but its result only hangs on the counter of the memory that it reached.
    fn issue(self, cx: &mut Context) -> Result<(), Fault> {
        let Self { counter, in_order, .. } = self;
        let places = &cx.in_flight.transfer.places;
        let (in_lds, elsewhere) = (places.lds != 0, places.lds != cx.wave.exec() || places.lds == 0);
        let effect = if self.releases && places.global != 0 { Effect::Release } else { Effect::None };
        let registers = self.destination.in_lanes(cx.wave.exec());
        let destination = |reached: bool| if reached { registers } else { Span::NONE };
        if self.flat {
            cx.issue(Pending {
                counter: Counter::Lds,
                in_order,
                destination: destination(in_lds),
                effect: Effect::None,
            })?;
        }
        cx.issue(Pending { counter, in_order, destination: destination(elsewhere), effect })
    }
}

fn can_be_overtaken(cx: &Context) -> bool {
    cx.device.strict && cx.device.gpu.generation() > 9 && cx.in_flight.is_plain(cx.wave)
}

fn data_role(site: &Site, otherwise: Role) -> Role {
    if site.inst.encoding() == Encoding::Buffer { Role::Vdata } else { otherwise }
}

fn load(site: &Site) -> Result<Run, Fault> {
    let (shape, dest, scope) = (Shape::of(site)?, site.rows(data_role(site, Role::Vdst))?, scope(site));
    let (addressing, transpose) = (Addressing::of(site, shape.size)?, Transpose::of(site, shape.size)?);
    let counting = Counting::of(site, Some(dest));
    run(move |cx| {
        counting.begin(cx, &addressing)?;
        let (route, exec) = (route(cx, scope), cx.wave.exec());
        let transfer = &mut cx.in_flight.transfer;
        transfer.load(cx.group, cx.memory, route, shape.size, exec)?;
        transpose.inspect(|transpose| transpose.apply(&mut transfer.data, cx.wave.lanes()));
        shape.unpack(&transfer.data, cx.wave, dest.first, exec);
        if can_be_overtaken(cx) && transpose.is_none() {
            cx.in_flight.hold(Unfinished::Load { route, shape, dest: dest.first, overtaken: false }, cx.memory)?;
        }
        counting.issue(cx)
    })
}

fn store(site: &Site) -> Result<Run, Fault> {
    let (shape, source, scope) = (Shape::of(site)?, site.rows(Role::Vdata)?.first, scope(site));
    let (addressing, from_lds) = (Addressing::of(site, shape.size)?, site.is(Flags::ASYNC));
    let (counting, offset) = (Counting::of(site, None), site.field(Role::Offset));
    let counting = Counting { counter: if from_lds { Counter::Async } else { counting.counter }, ..counting };
    run(move |cx| {
        counting.begin(cx, &addressing)?;
        let (route, exec) = (route(cx, scope), cx.wave.exec());
        if scope == Scope::Agent {
            publish(cx)?;
        }
        let transfer = &mut cx.in_flight.transfer;
        if from_lds {
            for lane in lanes_in(exec) {
                let bytes = &mut transfer.data[lane * shape.size..][..shape.size];
                cx.group.lds.read(cx.wave.vgprs[source][lane].wrapping_add(offset), bytes)?;
            }
        } else {
            shape.pack(&mut transfer.data, cx.wave, source, exec);
        }
        if can_be_overtaken(cx) && scope < Scope::Agent && !from_lds {
            cx.in_flight.hold(Unfinished::Store { route, size: shape.size }, cx.memory)?;
        } else {
            cx.in_flight.transfer.store(cx.group, cx.memory, route, shape.size)?;
        }
        counting.issue(cx)
    })
}

/// Where a wait is all that a release takes, a wave with no store in flight has released without one. Stores of
/// other waves that it has met at a barrier must then be visible too.
fn publish(cx: &mut Context) -> Result<(), Fault> {
    let gpu = cx.device.gpu;
    let released = !gpu.needs_write_back()
        && !cx.wave.waits.any_pending(store_counter(gpu), |effect| matches!(effect, Effect::Release));
    if released { cx.group.caches.write_back(cx.memory) } else { Ok(()) }
}

fn atomic(site: &Site, operation: &str) -> Result<Run, Fault> {
    let (Atomic { size, compute }, data) = (Atomic::parse(site, operation)?, site.rows(Role::Vdata)?);
    let returns = site.is(Flags::RETURNS).then(|| site.rows(data_role(site, Role::Vdst))).transpose()?;
    let dest = returns.map(|rows| Rows { count: size / 4, ..rows });
    // A comparison's second operand follows the first.
    let second = data.first + data.count - size / 4;
    let (addressing, counting) =
        (Addressing::of(site, size)?, Counting { releases: false, ..Counting::of(site, dest) });
    run(move |cx| {
        counting.begin(cx, &addressing)?;
        publish(cx)?;
        let places = &cx.in_flight.transfer.places;
        for lane in lanes_in(cx.wave.exec()) {
            let (a, b) = (lane_value(cx.wave, data.first, size, lane), lane_value(cx.wave, second, size, lane));
            let (address, change) = (places.addresses[lane], |old| compute(old, a, b));
            let old = match [places.lds, places.global & !places.partial, places.interleaved]
                .map(|mask| mask >> lane & 1 != 0)
            {
                [true, _, _] => cx.group.lds.update(address as u32, size, &change)?,
                [_, true, _] => {
                    cx.group.caches.surrender(cx.memory, cx.wave.unit, address)?;
                    cx.memory.update(address, size, &change)?
                }
                [_, _, true] if size == 4 => cx.memory.update(address, size, &change)?,
                [_, _, true] => {
                    return Err(crate::Reason::Undefined("a 64-bit atomic on interleaved memory".into()).into());
                }
                _ => 0,
            };
            dest.inspect(|dest| set_lane_value(cx.wave, dest.first, size, lane, old));
        }
        counting.issue(cx)
    })
}

/// The data is read at once, and reaches LDS only when a wait covers the load.
fn load_to_lds(site: &Site) -> Result<Run, Fault> {
    let (shape, scope, offset) = (Shape::of(site)?, scope(site), site.field(Role::Offset));
    let (addressing, counting) = (Addressing::of(site, shape.size)?, Counting::of(site, None));
    // gfx1250 takes each lane's LDS address from a register. Before that, lanes lie side by side from M0, and get at
    // least a dword each.
    let addresses = site.try_rows(Role::Vdst);
    let (counter, size) =
        if addresses.is_some() { (Counter::Async, shape.size) } else { (Counter::Load, shape.size.max(4)) };
    let m0_mask = if site.gpu.family() == Family::Cdna4 { 0x3_ffff } else { 0xffff };
    run(move |cx| {
        counting.begin(cx, &addressing)?;
        cx.finish_lds_store();
        let (route, exec) = (route(cx, scope), cx.wave.exec());
        let transfer = &mut cx.in_flight.transfer;
        transfer.load(cx.group, cx.memory, route, shape.size, exec)?;
        let mut write = Box::new(LdsWrite { lanes: exec, addresses: [0; 64], size, data: transfer.data });
        for lane in lanes_in(exec) {
            let side_by_side = (cx.wave.word(M0) & m0_mask) + (lane * size.next_power_of_two()) as u32;
            write.addresses[lane] =
                addresses.map_or(side_by_side, |rows| cx.wave.vgprs[rows.first][lane]).wrapping_add(offset);
            cx.group.lds.check(write.addresses[lane], size)?;
            if size > shape.size {
                write.data.as_chunks_mut().0[lane] = shape.extend(&transfer.data[lane * shape.size..]).to_le_bytes();
            }
        }
        if !cx.device.strict {
            cx.group.lds.apply(&mut write);
        }
        cx.issue(Pending { counter, in_order: true, destination: Span::NONE, effect: Effect::LdsWrite(write) })
    })
}

fn cache_control(site: &Site, name: &str) -> Result<Run, Fault> {
    let (gpu, scope) = (site.gpu, scope(site));
    let (agent, beyond_unit) = (scope == Scope::Agent, scope > Scope::Unit);
    // Whether it writes back, and whether it invalidates the workgroup's cache and the compute unit's.
    let (writes_back, shared, unit) = match name {
        "wbl2" => (agent || !gpu.needs_write_back(), false, false),
        "wb" => (agent, false, false),
        "inv" | "wbinv" => (agent && name == "wbinv", agent, beyond_unit),
        "wbinvl1" | "wbinvl1_vol" | "gl1_inv" => (false, true, false),
        "gl0_inv" => (false, false, true),
        "invl2" => (false, false, false),
        _ => return Err(site.unimplemented()),
    };
    let counter = match gpu.generation() {
        10 | 11 => None,
        _ if name.starts_with("wb") => Some(store_counter(gpu)),
        _ => Some(Counter::Load),
    };
    run(move |cx| {
        // Later loads are in order behind it, and a write-back covers earlier stores.
        cx.finish_access()?;
        if shared {
            cx.group.caches.invalidate_shared(cx.memory)?;
        }
        cx.group.caches.invalidate_unit(cx.wave.unit.filter(|_| unit));
        let effect = if writes_back { Effect::Release } else { Effect::None };
        counter.map_or(Ok(()), |counter| cx.issue(Pending { counter, in_order: true, destination: Span::NONE, effect }))
    })
}
