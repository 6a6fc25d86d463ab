//! Scalar memory instructions.

use isa::{Family, Flags, Role};

use super::Shape;
use super::address::Descriptor;
use super::atomic::Atomic;
use crate::Gpu;
use crate::emulator::waits::Span;
use crate::emulator::wave::Wave;
use crate::memory::cache::{Route, Scope};
use crate::ops::control::{late_result, scalar_operation};
use crate::ops::operand::{Scalar, Site};
use crate::ops::{Run, nothing, run};
use crate::stop::{Fault, Reason};

pub(in crate::ops) fn compile(site: &Site) -> Result<Run, Fault> {
    let (name, gpu) = (site.name().trim_start_matches("s_").trim_start_matches("buffer_"), site.gpu);
    match name.split_once('_').unwrap_or((name, "")) {
        ("memtime" | "memrealtime", _) => late_result(site, |cx| cx.clock()),
        ("prefetch" | "atc", _) => nothing(),
        // Scalar stores go straight to memory here, so there is never anything to write back.
        ("dcache" | "gl1", _) => run(move |cx| {
            cx.group.caches.invalidate_scalar();
            cx.issue(scalar_operation(gpu, Span::NONE))
        }),
        ("load", _) => load(site),
        ("store", _) => store(site),
        ("atomic", operation) => atomic(site, operation),
        _ => Err(site.unimplemented()),
    }
}

struct Address {
    gpu: Gpu,
    base: u8,
    through_descriptor: bool,
    offset: Scalar,
    scale: u64,
    immediate: i64,
    size: usize,
}

impl Address {
    fn of(site: &Site, size: usize) -> Result<Self, Fault> {
        let Scalar::Pair(base) = site.scalar(Role::Sbase)? else { return Err(Reason::IllegalInstruction.into()) };
        Ok(Self {
            gpu: site.gpu,
            base,
            through_descriptor: site.name().starts_with("s_buffer"),
            offset: site.scalar(Role::Soffset)?,
            scale: if site.gpu.family() == Family::Gfx125 && site.bit(Role::Cpol, 11) { size as u64 } else { 1 },
            immediate: (site.field(Role::Offset) as i32).into(),
            size,
        })
    }

    /// The address, whose low bits hardware ignores, and how many of the bytes there are in range.
    fn resolve(&self, wave: &Wave) -> (u64, usize) {
        let (offset, unit) =
            ((self.offset.read(wave) * self.scale).wrapping_add_signed(self.immediate), self.size.min(4) as u64);
        let (base, room) = match self.through_descriptor.then(|| Descriptor::read(self.gpu, wave, self.base)) {
            Some(buffer) => (buffer.base, buffer.bytes().saturating_sub(offset / unit * unit)),
            None => (wave.pair(self.base), u64::MAX),
        };
        (base.wrapping_add(offset) / unit * unit, (room / unit * unit).min(self.size as u64) as usize)
    }
}

/// The first SGPR of the data, whichever role names it.
fn data_register(site: &Site) -> Result<u8, Fault> {
    site.scalar_dest(Role::Sdst).or_else(|_| site.scalar_dest(Role::Sdata)).map(|dest| dest.index)
}

fn load(site: &Site) -> Result<Run, Fault> {
    let (shape, dest, gpu) = (Shape::of(site)?, data_register(site)?, site.gpu);
    let (address, dwords) = (Address::of(site, shape.size)?, shape.size.div_ceil(4));
    let bypass = if gpu.generation() < 12 { site.bit(Role::Cpol, 0) } else { site.field(Role::Cpol) >> 3 & 3 != 0 };
    run(move |cx| {
        let ((address, length), mut words) = (address.resolve(cx.wave), [[0; 4]; 16]);
        cx.group.caches.read_scalar(
            cx.memory,
            bypass || !cx.device.strict,
            address,
            &mut words.as_flattened_mut()[..length],
        )?;
        for (register, bytes) in cx.wave.sgprs[dest.into()..][..dwords].iter_mut().zip(words) {
            *register = if shape.size < 4 { shape.extend(&bytes) } else { u32::from_le_bytes(bytes) };
        }
        cx.issue(scalar_operation(gpu, Span::scalar(dest, dwords)))
    })
}

fn store(site: &Site) -> Result<Run, Fault> {
    let (address, source, gpu) = (Address::of(site, Shape::of(site)?.size)?, data_register(site)?, site.gpu);
    run(move |cx| {
        let (address, length) = address.resolve(cx.wave);
        let words: [_; 4] = std::array::from_fn(|dword| cx.wave.word(source + dword as u8).to_le_bytes());
        cx.group.caches.write(
            cx.memory,
            Route { scope: Scope::Agent, unit: None },
            address,
            &words.as_flattened()[..length],
        )?;
        cx.group.caches.invalidate_scalar();
        cx.issue(scalar_operation(gpu, Span::NONE))
    })
}

fn atomic(site: &Site, operation: &str) -> Result<Run, Fault> {
    let (Atomic { size, compute }, first, gpu) = (Atomic::parse(site, operation)?, data_register(site)?, site.gpu);
    let (address, dwords, returns) = (Address::of(site, size)?, size / 4, site.is(Flags::RETURNS));
    let operands =
        [0, dwords as u8].map(|offset| crate::ops::operand::ScalarDest { index: first + offset, pair: size == 8 });
    run(move |cx| {
        let ((address, length), [a, b]) =
            (address.resolve(cx.wave), operands.map(|operand| operand.as_source().read(cx.wave)));
        cx.group.caches.surrender(cx.memory, None, address)?;
        let old = if length == size { cx.memory.update(address, size, &|old| compute(old, a, b))? } else { 0 };
        if returns {
            operands[0].write(cx.wave, old);
        }
        cx.issue(scalar_operation(gpu, Span::scalar(first, if returns { dwords } else { 0 })))
    })
}
