//! Where each lane of a flat, global, scratch or buffer instruction points.

use isa::{Encoding, Family, Feature, Flags, Role};

use super::Places;
use crate::Gpu;
use crate::emulator::wave::{FLAT_SCRATCH, Wave, each_lane, lanes_in};
use crate::memory::{LDS_APERTURE, PRIVATE_APERTURE};
use crate::ops::operand::{Rows, Scalar, Site, generic_scratch_base};
use crate::stop::{Fault, Reason};

const SCALE_OFFSET: usize = 11;

#[derive(Clone, Copy)]
enum Space {
    /// Global memory, LDS or scratch, as each lane's pointer says.
    Generic,
    Global,
    Scratch,
    Buffer {
        descriptor: u8,
        indexed: bool,
    },
}

pub(super) struct Addressing {
    gpu: Gpu,
    space: Space,
    /// The base, or a buffer's scalar offset.
    scalar: Scalar,
    /// A whole address, or an offset, or a buffer's index and offset.
    vector: Option<Rows>,
    /// What the vector offset is multiplied by.
    scale: i64,
    /// What each lane's number is multiplied by.
    per_lane: u64,
    immediate: i64,
    size: usize,
}

impl Addressing {
    /// For an access of `size` bytes a lane.
    pub fn of(site: &Site, size: usize) -> Result<Self, Fault> {
        let space = match (site.inst.encoding(), site.scalar(Role::Srsrc)?) {
            (Encoding::Flat, _) => Space::Generic,
            (Encoding::Global, _) => Space::Global,
            (Encoding::Scratch, _) => Space::Scratch,
            (_, Scalar::Pair(descriptor)) => Space::Buffer { descriptor, indexed: site.is(Flags::IDXEN) },
            _ => return Err(Reason::IllegalInstruction.into()),
        };
        // RDNA1 ignores the offset of a flat access to global memory. No compiler gives it one.
        if matches!(space, Space::Generic)
            && site.field(Role::Offset) != 0
            && site.gpu.has(Feature::FlatSegmentOffsetBug)
        {
            return Err(
                Reason::Undefined("a flat access with an offset, on a processor that may ignore it".into()).into()
            );
        }
        Ok(Self {
            gpu: site.gpu,
            space,
            scalar: site.scalar(if matches!(space, Space::Buffer { .. }) { Role::Soffset } else { Role::Saddr })?,
            vector: site.try_rows(Role::Vaddr),
            scale: if site.gpu.family() == Family::Gfx125 && site.bit(Role::Cpol, SCALE_OFFSET) {
                size as i64
            } else {
                1
            },
            per_lane: if site.name().contains("addtid") { 4 } else { 0 },
            immediate: (site.field(Role::Offset) as i32).into(),
            size,
        })
    }

    pub fn resolve(&self, wave: &Wave, places: &mut Places) -> Result<(), Fault> {
        let (exec, scalar) = (wave.exec(), self.scalar.read(wave));
        places.clear();
        places.stride = 4 * wave.lanes() as u64;
        if let Space::Buffer { descriptor, indexed } = self.space {
            return self.resolve_buffer(
                wave,
                Descriptor::read(self.gpu, wave, descriptor),
                indexed,
                scalar & 0xffff_ffff,
                places,
            );
        }

        let addresses = &mut places.addresses;
        match self.vector {
            None => each_lane(exec, |lane| addresses[lane] = scalar.wrapping_add(lane as u64 * self.per_lane)),
            Some(Rows { first, count: 2 }) => {
                let (low, high) = (&wave.vgprs[first], &wave.vgprs[first + 1]);
                each_lane(exec, |lane| addresses[lane] = u64::from(low[lane]) | u64::from(high[lane]) << 32);
            }
            // The offset is signed on gfx1250, and unsigned before.
            Some(Rows { first, .. }) if self.gpu.family() == Family::Gfx125 => {
                each_lane(exec, |lane| {
                    addresses[lane] = scalar.wrapping_add_signed(i64::from(wave.vgprs[first][lane] as i32) * self.scale)
                });
            }
            Some(Rows { first, .. }) => {
                each_lane(exec, |lane| addresses[lane] = scalar.wrapping_add(wave.vgprs[first][lane].into()))
            }
        }

        match self.space {
            Space::Scratch => places.interleaved = exec,
            Space::Generic => self.sort_by_aperture(wave, places)?,
            _ => {}
        }
        places.global = exec & !places.interleaved & !places.lds;
        each_lane(exec, |lane| places.addresses[lane] = places.addresses[lane].wrapping_add_signed(self.immediate));
        if places.interleaved != 0 {
            let in_sgprs = self.gpu.generation() == 9 && !self.gpu.has(Feature::ArchitectedFlatScratch);
            let base = if in_sgprs { wave.pair(FLAT_SCRATCH) } else { wave.flat_scratch };
            for lane in lanes_in(places.interleaved) {
                let private = places.addresses[lane] & 0xffff_ffff;
                places.addresses[lane] = base.wrapping_add(private / 4 * places.stride + 4 * lane as u64 + private % 4);
            }
            check_private(wave, places, self.size)?;
        }
        Ok(())
    }

    /// The pointer alone decides the space, before the immediate is added.
    fn sort_by_aperture(&self, wave: &Wave, places: &mut Places) -> Result<(), Fault> {
        let scratch_base = self.gpu.has(Feature::GloballyAddressableScratch).then(|| generic_scratch_base(wave));
        for lane in lanes_in(wave.exec()) {
            let address = &mut places.addresses[lane];
            places.lds |= u64::from(*address >> 32 == LDS_APERTURE >> 32) << lane;
            match scratch_base {
                None => places.interleaved |= u64::from(*address >> 32 == PRIVATE_APERTURE >> 32) << lane,
                Some(base) if *address >> 58 == base >> 58 => {
                    *address = address.wrapping_sub(base + ((lane as u64) << 52));
                    if i32::try_from(*address as i64).is_err() {
                        return Err(Reason::Unimplemented("access to another work-item's scratch".into()).into());
                    }
                    places.interleaved |= 1 << lane;
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn resolve_buffer(
        &self,
        wave: &Wave,
        buffer: Descriptor,
        indexed: bool,
        scalar: u64,
        places: &mut Places,
    ) -> Result<(), Fault> {
        let row = |position: usize| {
            self.vector.filter(|rows| position < rows.count).map(|rows| &wave.vgprs[rows.first + position])
        };
        let (indices, offsets) = (row(0).filter(|_| indexed), row(usize::from(indexed)));
        let (base, size) = (buffer.base.wrapping_add(scalar), self.size as u64);
        // gfx942 and gfx950 count the scalar offset against the size. They and gfx11 test where each dword ends, and
        // the others where it starts.
        let cdna3 = self.gpu.has(Feature::GFX940Insts);
        let (charged, slack) =
            (if cdna3 { scalar } else { 0 }, if cdna3 || self.gpu.generation() >= 11 { 0 } else { size.min(4) - 1 });
        if buffer.swizzled {
            if buffer.element != 4 {
                return Err(Reason::Unimplemented("swizzled buffers with elements other than dwords".into()).into());
            }
            places.stride = 4 * buffer.index_stride;
        }

        for lane in lanes_in(wave.exec()) {
            let index = indices.map_or(0, |row| u64::from(row[lane])) + if buffer.adds_lane { lane as u64 } else { 0 };
            let offset = offsets.map_or(0, |row| u64::from(row[lane])).wrapping_add_signed(self.immediate);
            let room = buffer.room(indexed, index, offset.saturating_add(charged));
            let length = if room == 0 { 0 } else { room.saturating_add(slack).min(size) };
            if length < size.min(4) {
                continue;
            }
            if buffer.swizzled {
                let (offset, block) = (offset & 0xffff_ffff, buffer.index_stride);
                let swizzled =
                    (index / block * buffer.stride + offset / 4 * 4) * block + index % block * 4 + offset % 4;
                places.addresses[lane] = base.wrapping_add(swizzled);
                places.interleaved |= 1 << lane;
            } else {
                places.addresses[lane] = base.wrapping_add(index * buffer.stride).wrapping_add(offset);
                places.global |= 1 << lane;
                places.partial |= u64::from(length < size) << lane;
                places.lengths[lane] = length as u8 & !3;
            }
        }
        if buffer.swizzled && buffer.adds_lane { check_private(wave, places, self.size) } else { Ok(()) }
    }
}

/// Fails unless the interleaved lanes stay within the wave's own scratch.
fn check_private(wave: &Wave, places: &Places, size: usize) -> Result<(), Fault> {
    let shift = wave.lanes().ilog2() + 2;
    lanes_in(places.interleaved).try_for_each(|lane| {
        let distance = places.addresses[lane].wrapping_sub(wave.private.base);
        let address = (distance >> shift) * 4 + distance % 4;
        let inside = address + size as u64 <= wave.private.size.into();
        if inside { Ok(()) } else { Err(Reason::ScratchOutOfRange { address, size: wave.private.size }.into()) }
    })
}

#[derive(Clone, Copy)]
enum RangeCheck {
    /// The descriptor has no valid format, so nothing is in range.
    Unbound,
    Unchecked,
    Bytes,
    Index,
    IndexAndStride,
    /// By index if the instruction has one and there is a stride, and else by bytes.
    ByInstruction,
}

/// A buffer resource, which each generation lays out in its own way.
#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    pub base: u64,
    stride: u64,
    records: u64,
    swizzled: bool,
    element: u64,
    index_stride: u64,
    adds_lane: bool,
    check: RangeCheck,
}

impl Descriptor {
    pub fn read(gpu: Gpu, wave: &Wave, first: u8) -> Self {
        let words = u128::from(wave.pair(first)) | u128::from(wave.pair(first + 2)) << 64;
        let bits = |first: u32, count: u32| (words >> first) as u64 & ((1 << count) - 1);
        let stride_scale = |first| [1, 4, 8, 32][bits(first, 2) as usize];
        let mut buffer = Self {
            base: bits(0, 48),
            stride: bits(48, 14),
            records: bits(64, 32),
            swizzled: bits(63, 1) == 1,
            element: 4,
            index_stride: 8 << bits(117, 2),
            adds_lane: bits(119, 1) == 1,
            check: RangeCheck::ByInstruction,
        };
        match gpu.generation() {
            12 if gpu.family() == Family::Gfx125 => {
                (buffer.base, buffer.records, buffer.stride) =
                    (bits(0, 57), bits(57, 45), bits(108, 14) * stride_scale(122));
                (buffer.swizzled, buffer.element, buffer.adds_lane) = (bits(124, 1) == 1, 16, false);
            }
            9 if buffer.adds_lane => {
                buffer.check = if buffer.swizzled { RangeCheck::Unchecked } else { RangeCheck::Index }
            }
            9 if bits(111, 4) == 0 => buffer.check = RangeCheck::Unbound,
            9 => {}
            generation => {
                if generation >= 11 {
                    (buffer.swizzled, buffer.element) = (bits(62, 2) != 0, 2 << bits(62, 2));
                }
                buffer.stride *= if generation == 12 { stride_scale(114) } else { 1 };
                buffer.check = match bits(124, 2) {
                    _ if bits(108, if generation == 10 { 7 } else { 6 }) == 0 && !buffer.adds_lane => {
                        RangeCheck::Unbound
                    }
                    1 => RangeCheck::Index,
                    2 if buffer.records == 0 => RangeCheck::Unbound,
                    2 => RangeCheck::Unchecked,
                    3 if !buffer.swizzled || buffer.stride == 0 => RangeCheck::Bytes,
                    _ => RangeCheck::IndexAndStride,
                };
            }
        }
        buffer
    }

    /// How many bytes from this place on are in range.
    #[inline]
    fn room(&self, indexed: bool, index: u64, offset: u64) -> u64 {
        let by_index = |room| if index < self.records { room } else { 0 };
        match self.check {
            RangeCheck::Unbound => 0,
            RangeCheck::Unchecked => u64::MAX,
            RangeCheck::Index => by_index(u64::MAX),
            RangeCheck::ByInstruction if indexed && self.stride != 0 => by_index(u64::MAX),
            RangeCheck::Bytes | RangeCheck::ByInstruction => self.records.saturating_sub(offset),
            RangeCheck::IndexAndStride => by_index(self.stride.saturating_sub(offset)),
        }
    }

    /// The size as scalar loads see it.
    pub fn bytes(&self) -> u64 {
        self.records * self.stride.max(1)
    }
}
