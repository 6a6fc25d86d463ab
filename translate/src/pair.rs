//! What differs between a guest and a host. All of it follows from the two processors' rows.

use std::sync::OnceLock;

use isa::{Decoder, Feature, Form, Mode, Processor, Setting, Target};

use crate::meaning::{self, Dialect, Flow, Op};
use crate::{rules, select::Selector};

/// A difference between two processors that the translator cannot bridge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("code for {guest} cannot be translated for {host}: {what}")]
pub struct Gap {
    pub guest: Target,
    pub host: Target,
    pub what: &'static str,
}

/// Features in which guest and host must agree, for want of a pass that makes up for them.
const MUST_AGREE: [(Feature, &str); 6] = [
    (Feature::ArchitectedFlatScratch, "they address scratch memory differently"),
    (Feature::PackedTID, "they pass work-item ids differently"),
    (Feature::KernargPreload, "only one of them preloads kernel arguments"),
    (Feature::RequiresAlignedVGPRs, "only one of them aligns its register tuples"),
    (Feature::MAIInsts, "only one of them has AGPRs"),
    (Feature::GFX940Insts, "their cache policies differ"),
];

/// What a host may have beyond its guest, and still run the guest's code as it is: more instructions or registers.
const ADDITIONS: [Feature; 9] = {
    use Feature::*;
    [Dot1Insts, Dot2Insts, Dot5Insts, Dot6Insts, Dot7Insts, Dot10Insts, GFX10_AEncoding, DPALU_DPP, _1_5xVGPRs]
};
/// Errata that a host may lack, since what the guest's code does to avoid them is harmless.
const MENDED_ERRATA: [Feature; 3] =
    [Feature::UserSGPRInit16Bug, Feature::PointSampleAccel, Feature::SetregVGPRMSBFixup];

/// A guest and a host for which code can be translated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub guest: Target,
    pub host: Target,
}

impl Pair {
    pub fn new(guest: Target, host: Target) -> Result<Self, Gap> {
        let (pair, from, to) = (Self { guest, host }, guest.processor, host.processor);
        let what = if guest.runs_on(host) {
            None
        } else if to.is_generic() {
            Some("a generic target is no host")
        } else if (guest.xnack, host.xnack) == (Setting::Off, Setting::On) {
            Some("the code is not safe against XNACK replays")
        } else if matches!((guest.sramecc, host.sramecc), (Setting::Off, Setting::On) | (Setting::On, Setting::Off)) {
            Some("SRAM ECC changes what 16-bit loads do")
        } else if pair.needs_only_a_label() {
            None
        } else if from.generation() != to.generation() {
            Some("their encodings and wait counters differ")
        } else if let Some(row) = MUST_AGREE.iter().find(|row| from.has(row.0) != to.has(row.0)) {
            Some(row.1)
        } else if !to.has(Feature::GFX940Insts) {
            Some("the code may need changes, and the host's wait counters and spill code are not supported")
        } else {
            None
        };
        what.map_or(Ok(pair), |what| Err(Gap { guest, host, what }))
    }

    /// Whether the host runs any code of the guest's as it is, so that the code need not even be read.
    pub fn needs_only_a_label(&self) -> bool {
        let (guest, host) = (self.guest.processor, self.host.processor);
        host.has_all_of(guest, &MENDED_ERRATA) && guest.has_all_of(host, &ADDITIONS)
    }

    /// How many of the guest's forms the host cannot run as they are. Of several guests, prefer the lowest.
    pub fn cost(&self) -> usize {
        let (guest, host) = (self.guest.processor.mode(), self.host.processor.mode());
        Form::all(guest).filter(|&form| must_rewrite(form, guest, host)).count()
    }

    /// Whether the host has this form of the guest's, or a rule for it. Some operands or places can still be refused.
    pub fn translates(&self, form: Form) -> bool {
        let (guest, host) = (self.guest.processor, self.host.processor);
        let op = meaning::op(form);
        Flow::of(op) != Flow::Unsupported
            && (!must_rewrite(form, guest.mode(), host.mode()) || rules::find(op).is_some())
    }

    /// Whether a kernel can need its dispatch packets changed, or be refused.
    pub fn may_rewrite_packets(&self) -> bool {
        !self.guest.runs_on(self.host) && !self.needs_only_a_label()
    }

    /// The label of the output, which asks no more of the host's settings than the guest's code does.
    pub(crate) fn output(&self) -> Target {
        let any = Target::any(self.host.processor);
        let keep = |guest, any| if any == Setting::Unsupported || guest == Setting::Unsupported { any } else { guest };
        let xnack = if self.guest.xnack == Setting::On { any.xnack } else { keep(self.guest.xnack, any.xnack) };
        Target { xnack, sramecc: keep(self.guest.sramecc, any.sramecc), ..any }
    }
}

/// The host lacks the form, or means something else by it.
fn must_rewrite(form: Form, guest: Mode, host: Mode) -> bool {
    !form.exists_in(host) || Dialect::of(form, guest.processor()) != Dialect::of(form, host.processor())
}

/// What the passes ask about each form of the guest, worked out once.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub flow: Flow,
    pub rewrite: bool,
}

/// The two instruction sets in one wave size.
pub(crate) struct Isas {
    pub guest: Mode,
    pub host: Mode,
    pub decoder: &'static Decoder,
    traits: Vec<Traits>,
    selector: OnceLock<Selector>,
}

impl Isas {
    pub fn new(guest: Mode, host: Mode) -> Self {
        let mut traits = vec![Traits::default(); Form::COUNT];
        for form in Form::all(guest) {
            let rewrite = must_rewrite(form, guest, host);
            traits[form.number()] = Traits { flow: Flow::of(meaning::op(form)), rewrite };
        }
        Self { guest, host, decoder: Decoder::of(guest), traits, selector: OnceLock::new() }
    }

    #[inline]
    pub fn traits(&self, form: Form) -> Traits {
        self.traits[form.number()]
    }

    pub fn selector(&self) -> &Selector {
        self.selector.get_or_init(|| Selector::new(self.host))
    }

    /// A program-control instruction of the host, with its immediate.
    pub fn control(&self, op: Op, immediate: u16) -> isa::Inst {
        self.selector().control(op, immediate)
    }
}

/// [`Isas`] for each wave size, made when a kernel first has that size.
pub(crate) struct Sizes {
    guest: &'static Processor,
    host: &'static Processor,
    isas: [OnceLock<Isas>; 2],
}

impl Sizes {
    pub fn new(pair: Pair) -> Self {
        Self { guest: pair.guest.processor, host: pair.host.processor, isas: Default::default() }
    }

    /// For code of the guest in this mode. A host that lacks the wave size uses its own.
    pub fn get(&self, guest: Mode) -> &Isas {
        debug_assert_eq!(guest.processor(), self.guest);
        let host = self.host.mode_with(guest.lanes()).unwrap_or(self.host.mode());
        self.isas[usize::from(guest.lanes() == 32)].get_or_init(|| Isas::new(guest, host))
    }
}
