//! The catalogue of rules. `docs/verify-rules.md` is made from it.

use std::fmt;

/// Which rules to apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// Those that LLVM 22 obeys, so that its output passes.
    Llvm,
    /// Also those that LLVM 22 lacks, and hazards across calls. For rjitsu's own output.
    Strict,
}

macro_rules! rules {
    ($($class:ident {
        $($rule:ident $name:literal $targets:literal $trigger:literal $cure:literal $source:literal;)*
    })*) => {
        /// What a finding breaks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($(
                #[doc = concat!("`", $name, "` (", $targets, "): ", $trigger, ". Cure: ", $cure, ".")]
                #[doc = concat!("Source: ", $source, ".")]
                $rule,
            )*)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$($(Self::$rule,)*)*];
            const ROWS: &[(Rules, [&str; 5])] =
                &[$($((Rules::$class, [$name, $targets, $trigger, $cure, $source]),)*)*];
        }
    };
}

impl Rule {
    fn text(self, column: usize) -> &'static str {
        Self::ROWS[self as usize].1[column]
    }

    /// Whether only [`Rules::Strict`] applies it.
    pub fn is_strict(self) -> bool {
        Self::ROWS[self as usize].0 == Rules::Strict
    }

    pub fn name(self) -> &'static str {
        self.text(0)
    }

    pub fn targets(self) -> &'static str {
        self.text(1)
    }

    pub fn trigger(self) -> &'static str {
        self.text(2)
    }

    pub fn cure(self) -> &'static str {
        self.text(3)
    }

    /// Where the rule is stated. A bare name is a function or a feature of LLVM's AMDGPU target.
    pub fn source(self) -> &'static str {
        self.text(4)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

rules! {
    Llvm {
        UnknownInstruction "unknown-instruction" "all"
            "a path reaches bytes that are no instruction of this processor"
            "use an instruction that it has" "LLVM's instruction tables";
        BranchTarget "branch-target" "all"
            "a branch or call leads outside the code, or into an instruction"
            "correct the offset" "AMDGPUUsage";
        VgprBank "vgpr-bank" "gfx125x"
            "a VGPR's bank depends on the path, or a bank is not 0 at a call or return"
            "`s_set_vgpr_msb`" "AMDGPULowerVGPREncoding";

        MissingWait "missing-wait" "all"
            "a register is used while a memory operation may still write it"
            "wait for its counter" "SIInsertWaitcnts";
        SourceInFlight "source-in-flight" "gfx125x; GDS and exports"
            "a register is overwritten while a memory operation may still read it"
            "wait for xcnt or expcnt" "SIInsertWaitcnts";
        WaitAtEntry "wait-at-entry" "all"
            "a function uses a register that its caller may still be loading"
            "begin by waiting for all loads" "SIInsertWaitcnts";
        WaitAtReturn "wait-at-return" "all"
            "a function returns with a load in flight"
            "wait for all loads first" "SIInsertWaitcnts";
        WaitAtBarrier "wait-at-barrier" "gfx900 to gfx908"
            "`s_barrier` is reached with a memory operation in flight"
            "wait for every counter first" "FeatureBackOffBarrier";
        WaitAfterGws "wait-after-gws" "to gfx11"
            "a global wave sync is not directly followed by a wait"
            "`s_waitcnt lgkmcnt(0)`" "insertForcedWaitAfter";
        DeallocWithScratch "dealloc-with-scratch" "gfx11 and later"
            "the VGPRs are given back with a scratch store in flight"
            "wait for stores, or drop the message" "SIInsertWaitcnts";

        SgprToMemory "sgpr-to-memory" "gfx9"
            "a VALU writes an SGPR or EXEC, then vector memory reads it"
            "5 wait states" "checkVMEMHazards";
        ExecToDpp "exec-to-dpp" "gfx9"
            "a VALU writes EXEC, then DPP follows"
            "5 wait states" "checkDPPHazards";
        VgprToDpp "vgpr-to-dpp" "gfx9"
            "a VGPR is written, then a DPP instruction reads or keeps it"
            "2 wait states" "checkDPPHazards";
        SgprToLaneSelect "sgpr-to-lane-select" "gfx9"
            "a VALU writes an SGPR, then it selects the lane of `v_readlane` or `v_writelane`"
            "4 wait states" "checkRWLaneHazards";
        VccToDivFmas "vcc-to-div-fmas" "gfx9"
            "a VALU writes VCC, then `v_div_fmas` follows"
            "4 wait states" "checkDivFMasHazards";
        SetregToAccess "setreg-to-access" "gfx9"
            "`s_setreg`, then a read or write of that hardware register"
            "2 wait states; 1 from TRAPSTS to `s_rfe`" "checkGetRegHazards, checkSetRegHazards, checkRFEHazards";
        M0ToUse "m0-to-use" "gfx9"
            "a SALU writes M0, then a message, GDS, `s_movrel`, addtid or a transfer to LDS uses it"
            "1 wait state" "checkReadM0Hazards";
        WideStoreData "wide-store-data" "gfx9"
            "a store or atomic has over 64 bits of data, then a VALU overwrites them"
            "1 wait state; 2 from gfx942" "createsVALUHazard";
        ReplayedClause "replayed-clause" "with XNACK: gfx9, and scalar memory elsewhere"
            "in a run of memory instructions one writes what one reads, or a store follows a load"
            "any other instruction, to break the run" "checkSoftClauseHazards";
        StaleVccz "stale-vccz" "gfx9"
            "half of VCC is written, then a branch tests VCCZ"
            "`s_mov_b64 vcc, vcc`" "partialVCCWritesUpdateVCCZ";
        DotResult "dot-result" "gfx90a to gfx950"
            "a dot product's result is touched, other than as the accumulator of the same opcode"
            "3 wait states" "checkMAIVALUHazards";
        TransForwarding "trans-forwarding" "gfx942, gfx950"
            "a transcendental's result is read by another kind of VALU"
            "1 wait state" "hasTransForwardingHazard";
        PartialWrite "partial-write" "gfx942, gfx950"
            "a VALU writes part of a VGPR, then a VALU touches it"
            "1 wait state" "getDstSelForwardingOperand";
        SgprToValu "sgpr-to-valu" "gfx942, gfx950"
            "a VALU writes an SGPR or VCC, then a VALU reads it"
            "2 wait states" "hasVDecCoExecHazard";
        ExecToLaneAccess "exec-to-lane-access" "gfx942, gfx950"
            "a VALU writes EXEC, then `v_readlane`, `v_readfirstlane` or `v_writelane` follows"
            "4 wait states" "hasVDecCoExecHazard";
        VgprToReadlane "vgpr-to-readlane" "gfx942, gfx950"
            "a VALU writes a VGPR, then `v_readlane` or `v_readfirstlane` reads it"
            "1 wait state" "hasVDecCoExecHazard";
        PermlaneSwap "permlane-swap" "gfx950"
            "a VALU writes EXEC or an operand, then a permlane swap follows"
            "4 wait states after EXEC, 2 after an operand" "checkPermlaneHazards";

        MfmaInput "mfma-input" "gfx908 to gfx950"
            "a VALU writes EXEC or an input, then an MFMA (on gfx908 also `v_accvgpr_write`) follows"
            "4 wait states after EXEC, 2 after an input" "checkMAIHazards908, checkMAIHazards90A";
        MfmaToMfma "mfma-to-mfma" "gfx908 to gfx950"
            "an MFMA reads an earlier one's result, other than as the very same accumulator"
            "up to 20 wait states, by the passes of the first" "checkMAIHazards908, checkMAIHazards90A";
        MfmaResult "mfma-result" "gfx908 to gfx950"
            "a VALU or a memory instruction reads or overwrites an MFMA's result"
            "up to 20 wait states, by its passes" "checkMAIHazards908, checkMAIVALUHazards";
        MfmaAccumulator "mfma-accumulator" "gfx908 to gfx950"
            "a VALU or a load overwrites what an MFMA reads as C"
            "up to 15 wait states, by its passes" "checkMAIHazards908, checkMAIVALUHazards";
        DoubleMfmaToFma "double-mfma-to-fma" "gfx90a to gfx950"
            "an f64 MFMA, then `v_fma_f64` or `v_fmac_f64`"
            "2 wait states" "checkMAIVALUHazards";
        MatrixHidesWrite "matrix-hides-write" "gfx908, gfx90a"
            "only `v_accvgpr_*` (gfx908) or an f64 MFMA (gfx90a) parts a VALU write from a memory instruction's read"
            "1 more wait state" "checkMAILdStHazards, checkMAIVALUHazards";
        AccvgprWrite "accvgpr-write" "gfx908"
            "`v_accvgpr_write`, then a read of that AGPR"
            "1 wait state before use as C, else 3" "checkMAIHazards908";
        AccvgprRead "accvgpr-read" "gfx908"
            "`v_accvgpr_read`, then a memory instruction reads its result"
            "2 wait states" "checkMAILdStHazards";

        MemoryToScalarWrite "memory-to-scalar-write" "gfx101x"
            "vector memory or DS reads an SGPR, EXEC or M0, then a scalar instruction writes it"
            "a VALU, or `depctr_vm_vsrc(0)`" "fixVMEMtoScalarWriteHazards";
        ScalarLoadToValuWrite "scalar-load-to-valu-write" "gfx101x"
            "scalar memory reads an SGPR, then a VALU writes it"
            "`s_mov_b32 null, 0`, or `lgkmcnt(0)`" "fixSMEMtoVectorWriteHazards";
        ExecReadToValuWrite "exec-read-to-valu-write" "gfx101x"
            "an instruction other than a VALU reads EXEC, then a VALU writes it"
            "`depctr_sa_sdst(0)`" "fixVcmpxExecWARHazard";
        LdsBranchMemory "lds-branch-memory" "gfx101x"
            "a branch lies between DS and vector memory, in either order"
            "`s_waitcnt_vscnt null, 0`" "fixLdsBranchVmemWARHazard";
        ImageToBuffer "image-to-buffer" "gfx101x"
            "an NSA image instruction of 16 bytes or more, then a buffer access with bit 1 or 2 in its offset"
            "1 wait state" "checkNSAtoVMEMHazard";
        ImageInClause "image-in-clause" "gfx101x"
            "an NSA image instruction is in a clause"
            "drop the `s_clause`" "FeatureNSAClauseBug";
        AtomicToDenormMode "atomic-to-denorm-mode" "gfx10"
            "a floating-point atomic, then `s_denorm_mode`"
            "3 wait states, a VALU or a wait" "checkFPAtomicToDenormModeHazard";
        CmpxToPermlane "cmpx-to-permlane" "gfx101x, gfx11, gfx120x"
            "`v_cmpx`, then a permlane"
            "a VALU other than `v_nop`" "fixVcmpxPermlaneHazards";
        TransUse "trans-use" "gfx110x"
            "a transcendental's result is read within 5 VALUs and 1 transcendental"
            "`depctr_va_vdst(0)`" "fixVALUTransUseHazard";
        PartialForwarding "partial-forwarding" "gfx11 in wave64"
            "a VALU reads two fresh VGPRs, one written before a scalar write of EXEC and one after"
            "`depctr_va_vdst(0)`" "fixVALUPartialForwardingHazard";
        MaskRewrite "mask-rewrite" "gfx11 in wave64"
            "a VALU reads an SGPR as a lane mask, then it is rewritten and read"
            "`sa_sdst(0)` after a SALU write, `va_sdst(0)` or `va_vcc(0)` after a VALU write" "fixVALUMaskWriteHazard";
        SgprRewrite "sgpr-rewrite" "gfx120x"
            "an SGPR pair that a VALU has ever read is rewritten, then read or left to another function"
            "`sa_sdst(0)` after a SALU write, `va_sdst(0)` or `va_vcc(0)` after a VALU write" "AMDGPUWaitSGPRHazards";
        WmmaToWmma "wmma-to-wmma" "gfx11 and later"
            "a WMMA's result is A, B or the index of a later one"
            "1 VALU; 3 to 9 on gfx125x" "fixWMMAHazards, checkWMMACoexecutionHazards";
        DeallocNop "dealloc-nop" "gfx11, gfx120x"
            "the message that gives back the VGPRs has no `s_nop` directly before it"
            "`s_nop 0`" "requiresNopBeforeDeallocVGPRs";

        TransOverlap "trans-overlap" "gfx125x"
            "the VALU after a transcendental reads its result or overwrites its source"
            "`v_nop`" "fixVALUTransCoexecutionHazards";
        WmmaToValu "wmma-to-valu" "gfx125x"
            "a VALU touches a WMMA's result, or overwrites its A, B or index"
            "2 to 8 VALUs" "checkWMMACoexecutionHazards";
        ModeWrite "mode-write" "gfx125x"
            "`s_setreg` of MODE's bit 0 lacks two `v_nop` directly before it"
            "two `v_nop`" "fixSetRegMode";
        StatusRead "status-read" "gfx125x"
            "`s_getreg` of STATUS, STATE_PRIV or the exception flags with the ALUs busy"
            "`s_wait_alu 0` directly before" "fixGetRegWaitIdle";
        ScratchBaseRead "scratch-base-read" "gfx125x"
            "s102 or s103 is written, then the same half of the flat scratch base is read"
            "10 SGPR writes, or `sa_sdst(0)` with `va_sdst(0)`" "fixScratchBaseForwardingHazard";
        AsyncBarrierArrive "async-barrier-arrive" "gfx125x"
            "`ds_atomic_async_barrier_arrive_b64` stands unguarded"
            "`depctr_vm_vsrc(0)` on both sides" "fixDsAtomicAsyncBarrierArriveB64";

        OperandKind "operand-kind" "all"
            "an operand is reserved, or of a kind that its place does not take"
            "move it to a register that fits" "LLVM's instruction tables";
        RegisterRange "register-range" "all"
            "a tuple runs past the end of its registers"
            "use lower registers" "SIRegisterInfo.td";
        RegisterAlignment "register-alignment" "SGPRs: all; VGPRs: gfx90a to gfx950, gfx125x"
            "a tuple is misaligned"
            "start at an even register; over two SGPRs, at a multiple of 4" "validateVGPRAlign, SIRegisterInfo.td";
        ScalarSources "scalar-sources" "all"
            "a VALU has too many SGPRs and literals among its sources"
            "copy one to a VGPR" "validateConstantBusLimitations";
        DualBanks "dual-banks" "gfx11 and later"
            "the halves of a dual instruction share a VGPR bank or a destination"
            "split it" "checkVOPDRegBankConstraints";
        DestinationOverlap "destination-overlap" "`v_qsad`, `v_mqsad`, wide MFMA and conversions; 64-bit mad on gfx110x"
            "the destination overlaps a source that is read late"
            "use another destination" "LLVM's early-clobber operands, validateMFMA";
        DppControl "dpp-control" "all"
            "the processor lacks this DPP pattern"
            "use another lane operation" "validateDPP";
        MemoryOffset "memory-offset" "all"
            "the processor mishandles this immediate offset"
            "add it to the address" "isLegalFLATOffset, validateSMEMOffset";
        ClauseLength "clause-length" "gfx10 and later"
            "a clause is longer than 63 instructions, or than 32 on gfx11 and gfx120x"
            "split it" "SIInsertHardClauses";
        BranchOffset "branch-offset" "gfx101x"
            "a branch's offset is 0x3f"
            "add an `s_nop`" "FeatureOffset3fBug";
        InstructionPrefetch "instruction-prefetch" "gfx101x"
            "`s_inst_prefetch` can hang the wave"
            "drop it" "FeatureInstFwdPrefetchBug";
        MfmaConstant "mfma-constant" "gfx908"
            "an MFMA's C is an inline constant"
            "write it to AGPRs" "FeatureMFMAInlineLiteralBug";
        ShiftAmount "shift-amount" "gfx90a"
            "a 64-bit shift's amount is in the last VGPR that the kernel has"
            "use another VGPR, or allocate more" "fixShift64HighRegBug";
        Fp8Conversion "fp8-conversion" "gfx942"
            "`v_cvt_f32_fp8` or `v_cvt_f32_bf8` is not in its SDWA form"
            "use SDWA" "FeatureCvtFP8VOP1Bug";
        DotOpSel "dot-op-sel" "gfx942, gfx950, gfx11 and later"
            "a dot product selects halves with op_sel"
            "shuffle the source first" "hasDOTOpSelHazard";
        ScratchBaseHigh "scratch-base-high" "gfx125x"
            "a SALU makes a 64-bit result from the flat scratch base's high half"
            "copy it to an SGPR first" "hasFlatScratchHiInB64InstHazard";

        Entry "entry" "all"
            "a descriptor or a kernel's entry is misplaced"
            "align descriptors to 64 bytes and entries to 256, in loaded code" "AMDGPUUsage";
        DescriptorField "descriptor-field" "all"
            "a descriptor asks for what the processor lacks"
            "clear or lower the field" "AMDGPUUsage";
        UserSgprs "user-sgprs" "all"
            "the user SGPR count is too small or too large"
            "count every enabled one; in wave32 on gfx1100 and gfx1102, pad to 16 with the system SGPRs"
            "AMDGPUUsage, FeatureUserSGPRInit16Bug";
        RegisterAllocation "register-allocation" "all"
            "code names a register that its kernel's descriptor does not allocate"
            "raise the count" "AMDGPUUsage";
        ScratchDisabled "scratch-disabled" "all"
            "a kernel has private memory or scratch instructions, but no private segment"
            "set ENABLE_PRIVATE_SEGMENT" "AMDGPUUsage";
        WorkgroupFit "workgroup-fit" "all"
            "the largest workgroup needs more VGPRs than its SIMDs have"
            "use fewer VGPRs" "getMaxNumVGPRs";
        Metadata "metadata" "all"
            "the metadata note disagrees with the header, a descriptor or the code"
            "update the note" "AMDGPUUsage";
    }

    Strict {
        MissingEnd "missing-end" "all"
            "a path runs past the end of its function"
            "`s_endpgm`" "AMDGPUUsage";
        UnknownJump "unknown-jump" "all"
            "a kernel jumps to an address that the checker cannot work out, so code may go unchecked"
            "build the address from `s_getpc_b64` and constants" "this checker";
        CodePadding "code-padding" "gfx90a and later"
            "instruction prefetch can run past the end of the code"
            "pad the section" "EmitCodeEnd";
        ZeroFlagAsData "zero-flag-as-data" "gfx9"
            "a VALU writes VCC or EXEC, then a VALU reads VCCZ or EXECZ"
            "5 wait states" "AMD's ISA manuals, on wait states";
        Vskip "vskip" "gfx9"
            "`s_setreg` of VSKIP, then a vector instruction; or `s_setvskip`, then a read of MODE"
            "2 wait states" "AMD's ISA manuals, on wait states";
        DotToMfma "dot-to-mfma" "gfx90a to gfx950"
            "an MFMA touches a dot product's result"
            "3 wait states" "checkMAIVALUHazards, without its exemption";
        WideStoreDataSoffset "wide-store-data-soffset" "gfx942, gfx950"
            "a buffer store with an SGPR offset has over 64 bits of data, then a VALU overwrites them"
            "2 wait states" "LLVM #197267";
        LongReplayedClause "long-replayed-clause" "as `replayed-clause`"
            "`replayed-clause`, between instructions more than five apart"
            "any other instruction, to break the run" "checkSoftClauseHazards, without its limit";
        MadOverlapsAddend "mad-overlaps-addend" "gfx110x"
            "a 64-bit mad's result starts in its addend's high half, which compilers allow if that half is undefined"
            "use another destination" "FeatureMADIntraFwdBug";
        MemoryToSaveexec "memory-to-saveexec" "gfx101x"
            "vector memory or DS, then a SALU writes EXEC without naming it"
            "a VALU, or `depctr_vm_vsrc(0)`" "Mesa's README-ISA.md";
        StoreDlc "store-dlc" "gfx10"
            "a store or atomic has dlc set"
            "clear it" "Mesa's ACO";
        MaskOverlapsSource "mask-overlaps-source" "RDNA in wave64"
            "a VALU writes an SGPR pair that it also reads as data"
            "copy the source first" "Mesa's aco_live_var_analysis.cpp";
        ExpertScheduling "expert-scheduling" "gfx12"
            "the code turns off interlocks that this checker relies on"
            "drop the write of SCHED_MODE" "SIInsertWaitcnts";
        AtomicReplay "atomic-replay" "gfx125x"
            "an atomic is issued while an earlier access may be replayed"
            "`s_wait_xcnt 0`" "SIMemoryLegalizer";
        KernelOpening "kernel-opening" "gfx125x"
            "a kernel does not open with `global_wb` or `global_prefetch_b8`, and `v_nop`"
            "add them" "LLVM #208467";
        AnyModeWrite "any-mode-write" "gfx125x"
            "`s_setreg` of another field of MODE lacks two `v_nop` directly before it"
            "two `v_nop`" "AMD's rocjitsu";
        BankAfterModeWrite "bank-after-mode-write" "gfx125x"
            "`s_set_vgpr_msb` directly follows a write of MODE, and is lost"
            "`s_nop 0`" "LLVM #184904";
        WmmaToOtherWrite "wmma-to-other-write" "gfx125x"
            "a VALU overwrites a WMMA's C, or a dual instruction overwrites any of its operands"
            "2 to 8 VALUs" "LLVM #183573, #222932";
    }
}
