//! Which processors have which hazards.

use isa::{Feature, Processor};

/// Hazards that a processor has either all or none of.
#[derive(Clone, Copy)]
pub(super) enum Group {
    /// What every gfx9 leaves to software.
    WaitStates,
    /// gfx908's matrix unit, which reaches VGPRs only by `v_accvgpr_*`.
    Cdna1Matrix,
    /// gfx90a's matrix unit, which takes more passes than later ones.
    Cdna2Matrix,
    DotResults,
    /// gfx942 and gfx950 overlap adjacent vector instructions.
    Forwarding,
    Cdna4Matrix,
    /// gfx101x lets a write overtake an earlier read.
    Rdna1Overwrites,
    NsaToBuffer,
    AtomicToDenormMode,
    CmpxToPermlane,
    TranscendentalUse,
    /// gfx11 runs a wave of 64 lanes in two halves.
    Halves,
    WmmaToWmma,
    Deallocation,
    SgprAfterValuRead,
    Gfx125,
}

use Group::*;

impl Group {
    const ALL: [Self; 16] = [
        WaitStates,
        Cdna1Matrix,
        Cdna2Matrix,
        DotResults,
        Forwarding,
        Cdna4Matrix,
        Rdna1Overwrites,
        NsaToBuffer,
        AtomicToDenormMode,
        CmpxToPermlane,
        TranscendentalUse,
        Halves,
        WmmaToWmma,
        Deallocation,
        SgprAfterValuRead,
        Gfx125,
    ];

    #[inline]
    pub fn affects(self, processor: &Processor) -> bool {
        use Feature::*;
        let has = |feature| processor.has(feature);
        match self {
            WaitStates => !has(NoDataDepHazard),
            Cdna1Matrix => has(MAIInsts) && !has(GFX90AInsts),
            Cdna2Matrix => has(GFX90AInsts) && !has(GFX940Insts),
            DotResults => has(GFX90AInsts),
            Forwarding => has(GFX940Insts),
            Cdna4Matrix => has(GFX950Insts),
            Rdna1Overwrites => {
                [VMEMtoScalarWriteHazard, SMEMtoVectorWriteHazard, VcmpxExecWARHazard, LdsBranchVmemWARHazard]
                    .into_iter()
                    .any(has)
            }
            NsaToBuffer => has(NSAtoVMEMBug),
            AtomicToDenormMode => has(GFX10),
            CmpxToPermlane => has(VcmpxPermlaneHazard),
            TranscendentalUse => has(VALUTransUseHazard),
            Halves => has(GFX11),
            WmmaToWmma => has(GFX11Insts),
            Deallocation => has(GFX11Insts) && !has(GFX1250Insts),
            SgprAfterValuRead => has(GFX12Insts) && !has(GFX1250Insts),
            Gfx125 => has(GFX1250Insts),
        }
    }
}

/// Whether code that is padded for the guest may be too tight for the host. Generic code is padded for all its members.
pub(crate) fn is_stricter(host: &Processor, guest: &Processor) -> bool {
    !guest.covers(host) && Group::ALL.iter().any(|group| group.affects(host) && !group.affects(guest))
}
