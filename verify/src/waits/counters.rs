//! Which counter each memory operation raises, and what each wait instruction waits for.

use isa::{Encoding, Flags, Name, Operand, Processor, Role};
use smallvec::{SmallVec, smallvec};

use crate::{descriptor::bits, kind::Kind, node::Node};

/// gfx12's counters. Earlier processors use some of them for more; see [`Counter::on`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Load,
    Store,
    Sample,
    Bvh,
    Ds,
    Scalar,
    Export,
    /// gfx1250's xcnt, of operations whose address is not yet translated.
    Translation,
}

impl Counter {
    pub const ALL: [Self; 8] = {
        use Counter::*;
        [Load, Store, Sample, Bvh, Ds, Scalar, Export, Translation]
    };

    /// The counter that does this one's job on a processor.
    pub fn on(self, processor: &Processor) -> Self {
        match (self, processor.generation()) {
            (Self::Store, 9) | (Self::Sample | Self::Bvh, ..12) => Self::Load,
            (Self::Scalar, ..12) => Self::Ds,
            _ => self,
        }
    }

    /// The largest count that is a wait: all ones mean none.
    pub fn most(self, processor: &Processor) -> u8 {
        match self {
            Self::Ds if processor.generation() == 9 => 14,
            Self::Bvh | Self::Export => 6,
            Self::Scalar => 30,
            _ => 62,
        }
    }

    pub fn name(self, processor: &Processor) -> &'static str {
        match (self, processor.generation()) {
            (Self::Load, ..12) => "vmcnt",
            (Self::Store, ..12) => "vscnt",
            (Self::Ds, ..12) => "lgkmcnt",
            (Self::Load, _) => "loadcnt",
            (Self::Store, _) => "storecnt",
            (Self::Ds, _) => "dscnt",
            (Self::Sample, _) => "samplecnt",
            (Self::Bvh, _) => "bvhcnt",
            (Self::Scalar, _) => "kmcnt",
            (Self::Export, _) => "expcnt",
            (Self::Translation, _) => "xcnt",
        }
    }
}

/// The counts that an instruction waits for.
pub fn waits(node: &Node) -> SmallVec<[(Counter, u8); 8]> {
    use Counter::*;
    let (processor, code) = (node.inst.mode().processor(), node.immediate());
    let field = |first, count| bits(code, first, count) as u8;
    // The forms with an SGPR add it to the count, so only those with null are known.
    if node.inst.operand(Role::Sdst).is_some_and(|operand| operand != Operand::Null) {
        return SmallVec::new();
    }
    let mut waits: SmallVec<[(Counter, u8); 8]> = match (node.name(), processor.generation()) {
        (Name::S_WAITCNT, generation @ (9 | 10)) => {
            let lgkm = field(8, if generation == 9 { 4 } else { 6 });
            smallvec![(Load, field(14, 2) << 4 | field(0, 4)), (Export, field(4, 3)), (Ds, lgkm)]
        }
        (Name::S_WAITCNT, 11) => smallvec![(Load, field(10, 6)), (Export, field(0, 3)), (Ds, field(4, 6))],
        (Name::S_WAITCNT | Name::S_WAIT_IDLE, _) => Counter::ALL.into_iter().map(|counter| (counter, 0)).collect(),
        (Name::S_WAIT_LOADCNT_DSCNT, _) => smallvec![(Load, field(8, 6)), (Ds, field(0, 6))],
        (Name::S_WAIT_STORECNT_DSCNT, _) => smallvec![(Store, field(8, 6)), (Ds, field(0, 6))],
        (name, _) => {
            let counter = match name {
                Name::S_WAITCNT_VMCNT | Name::S_WAIT_LOADCNT => Load,
                Name::S_WAITCNT_VSCNT | Name::S_WAIT_STORECNT => Store,
                Name::S_WAITCNT_LGKMCNT | Name::S_WAIT_DSCNT => Ds,
                Name::S_WAITCNT_EXPCNT | Name::S_WAIT_EXPCNT => Export,
                Name::S_WAIT_SAMPLECNT => Sample,
                Name::S_WAIT_BVHCNT => Bvh,
                Name::S_WAIT_KMCNT => Scalar,
                Name::S_WAIT_XCNT => Translation,
                _ => return SmallVec::new(),
            };
            smallvec![(counter, code.min(255) as u8)]
        }
    };
    waits.retain(|&mut (counter, count)| count <= counter.most(processor));
    waits
}

/// Whether an instruction waits for this counter to be zero.
pub fn drains(node: &Node, counter: Counter) -> bool {
    node.is(Kind::WAIT) && waits(node).contains(&(counter, 0))
}

/// Operations of one stream on one counter finish in the order of their issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Vector,
    Lds,
    Gds,
    /// Each finishes when it likes.
    Unordered,
}

/// The counter of a vector memory instruction, as gfx12 has them.
pub fn vector_counter(node: &Node) -> Option<Counter> {
    let (name, flags) = (node.name(), node.inst.flags());
    let is_image = |prefix| node.inst.encoding() == Encoding::Image && name.as_str().starts_with(prefix);
    Some(match name {
        _ if node.is(Kind::UNCOUNTED) || flags.intersects(Flags::ASYNC | Flags::TENSOR) => return None,
        Name::GLOBAL_INV => Counter::Load,
        Name::GLOBAL_WB | Name::GLOBAL_WBINV => Counter::Store,
        _ if flags.contains(Flags::LDS_DMA) => Counter::Load,
        _ if !node.is(Kind::WRITES_VGPR) => Counter::Store,
        _ if is_image("image_bvh") => Counter::Bvh,
        _ if is_image("image_msaa") || node.reg(Role::Ssamp).is_some() => Counter::Sample,
        _ => Counter::Load,
    })
}

/// The counters that fall when the instruction has finished.
pub fn raised(node: &Node) -> SmallVec<[(Counter, Stream); 2]> {
    let processor = node.inst.mode().processor();
    let scalar = (Counter::Scalar.on(processor), Stream::Unordered);
    if node.is(Kind::VMEM) {
        let Some(counter) = vector_counter(node).map(|counter| counter.on(processor)) else { return SmallVec::new() };
        return match (node.inst.encoding(), processor.generation()) {
            // On gfx9 the counter of the memory that it does not go to falls early.
            (Encoding::Flat, 9) => smallvec![(counter, Stream::Unordered), (Counter::Ds, Stream::Unordered)],
            (Encoding::Flat, _) => smallvec![(counter, Stream::Vector), (Counter::Ds, Stream::Lds)],
            _ => smallvec![(counter, Stream::Vector)],
        };
    }
    match node.name() {
        _ if node.is(Kind::GDS) => smallvec![(Counter::Ds, Stream::Gds)],
        Name::DS_NOP | Name::DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64 => SmallVec::new(),
        _ if node.is(Kind::DS) => smallvec![(Counter::Ds, Stream::Lds)],
        _ if node.is(Kind::SMEM) => smallvec![scalar],
        Name::S_SENDMSG_RTN_B32 | Name::S_SENDMSG_RTN_B64 => smallvec![scalar],
        Name::S_GET_BARRIER_STATE | Name::S_BARRIER_SIGNAL_ISFIRST | Name::S_BARRIER_LEAVE => smallvec![scalar],
        _ => SmallVec::new(),
    }
}
