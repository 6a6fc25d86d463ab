//! Branches, calls, entries and addresses built from the program counter, each run as guest and as translated.

use rjitsu_sim::{Dispatch, Machine, Options, Reason as Stopped};
use rjitsu_translate::{Reason, Report, Status};

use crate::build::{self, Kernel, function};
use crate::judge::{self, Translated};

pub const GUEST: &str = "gfx950";
pub const HOST: &str = "gfx942";

/// Adds 0x100 to v1 by way of an instruction that grows in translation, and so moves all that follows it.
pub const GROWS: &str = "v_mov_b32 v2, 0x1000000\nv_cvt_pk_bf16_f32 v2, v2, 0\nv_add_u32 v1, v1, v2\n";
/// The host has no rule for this.
pub const REFUSED: &str = "v_prng_b32 v1, v1\n";
const RETURN: &str = "s_setpc_b64 s[30:31]\n";

/// A kernel that starts with v1 at zero and ends by storing it.
pub fn kernel(name: &str, code: &str) -> Kernel {
    let start = "s_load_dwordx2 s[36:37], s[0:1], 0\ns_mov_b32 s32, 0\nv_mov_b32 v1, 0\ns_waitcnt 0\n";
    Kernel { vgprs: 40, ..Kernel::new(name, &format!("{start}{code}\n{FINISH}")) }
}

const FINISH: &str = "v_mov_b32 v0, 0\nglobal_store_dword v0, v1, s[36:37]\ns_endpgm\n";

/// The address of a symbol, as compilers build it.
pub fn address(pair: u16, symbol: &str) -> String {
    let (low, high) = (pair, pair + 1);
    format!(
        "s_getpc_b64 s[{low}:{high}]\ns_add_u32 s{low}, s{low}, {symbol}@rel32@lo+4\ns_addc_u32 s{high}, s{high}, {symbol}@rel32@hi+12\n"
    )
}

pub fn call(symbol: &str) -> String {
    address(8, symbol) + "s_swappc_b64 s[30:31], s[8:9]\n"
}

pub fn callee(name: &str, code: &str) -> String {
    function(name, &format!("s_waitcnt 0\n{code}{RETURN}"))
}

pub fn object(kernels: &[Kernel], rest: &str) -> Vec<u8> {
    build::link(GUEST, &build::source(GUEST, kernels, rest))
}

pub fn run_with(image: &[u8], name: &str, preload: bool) -> Result<u32, Stopped> {
    let gpu = rjitsu_translate::identify(image).unwrap().processor.name.parse().unwrap();
    let mut machine = Machine::new(gpu, Options { preload, step_limit: Some(1 << 22), ..Options::default() }).unwrap();
    let (module, out) = (machine.load(image).unwrap(), machine.allocate(4));
    let dispatch = Dispatch { kernargs: &[out.to_le_bytes(), 7u64.to_le_bytes()].concat(), ..Dispatch::default() };
    machine.run(module.kernel(name).unwrap(), &dispatch).map_err(|stop| stop.reason)?;
    Ok(u32::from_le_bytes(machine.read(out, 4).unwrap().try_into().unwrap()))
}

pub fn run(image: &[u8], name: &str) -> Result<u32, Stopped> {
    run_with(image, name, true)
}

/// The kernel `k` gives `expected` on both sides.
#[track_caller]
pub fn assert_gives(input: &[u8], expected: u32) -> Translated {
    assert_eq!(run(input, "k"), Ok(expected), "the guest itself");
    let output = judge::translate(input, HOST);
    assert_eq!(status(&output, "k").1, None);
    assert_eq!(run(&output.image, "k"), Ok(expected));
    output
}

#[track_caller]
fn assert_code_gives(code: &str, rest: &str, expected: u32) -> Translated {
    assert_gives(&object(&[kernel("k", code)], rest), expected)
}

pub fn status(output: &Translated, name: &str) -> (Status, Option<Reason>) {
    let kernel = output.report.kernels.iter().find(|kernel| kernel.name == name).unwrap();
    (kernel.status, kernel.refusal.as_ref().map(|refusal| refusal.reason.clone()))
}

/// `k` is refused at this instruction and traps, and the kernel beside it runs.
#[track_caller]
fn assert_refused(code: &str, rest: &str, reason: Reason, instruction: &str) {
    let output = judge::translate(&object(&[kernel("k", code), kernel("good", GROWS)], rest), HOST);
    assert_eq!(status(&output, "k"), (Status::Refused, Some(reason)));
    let refusal = output.report.kernels.iter().find_map(|kernel| kernel.refusal.as_ref()).unwrap();
    assert!(refusal.place.as_ref().unwrap().instruction.starts_with(instruction), "{refusal}");
    assert_eq!(run(&output.image, "k"), Err(Stopped::Trap(2)));
    assert_eq!(run(&output.image, "good"), Ok(0x100));
}

fn repeat(count: usize, code: &str) -> String {
    format!(".rept {count}\n{code}.endr\n")
}

#[test]
fn branches_follow_their_targets() {
    let code = format!(
        "s_mov_b32 s8, 3\n.Lloop:\n{GROWS}s_branch .Lover\n{REFUSED}.Lover:\ns_sub_u32 s8, s8, 1\ns_cmp_lg_u32 s8, 0\ns_cbranch_scc1 .Lloop"
    );
    assert_code_gives(&code, "", 0x300);
}

/// The body is 120 KB in the guest and several times that after translation. No SGPR is free, and SCC is live at both
/// targets.
#[test]
fn branches_out_of_reach_hop_over_islands() {
    let (body, count_scc) = (repeat(6000, GROWS), "s_cselect_b32 s9, 1, 0\nv_add_u32 v1, s9, v1\n");
    let code = format!(
        "s_mov_b32 s8, 0\ns_cmp_lg_u32 0, 0\n.Lloop:\n{count_scc}s_add_u32 s8, s8, 1\ns_cmp_eq_u32 s8, 2\ns_cbranch_scc1 .Lskip
        {body}.Lskip:\n{count_scc}s_cmp_lt_u32 s8, 3\ns_cbranch_scc1 .Lloop\n{}",
        (10..102).map(|n| format!("s_cmp_eq_u32 s{n}, 0\n")).collect::<String>()
    );
    let input = object(&[Kernel { sgprs: 102, ..kernel("k", &code) }], "");
    let output = assert_gives(&input, 2 * 6000 * 0x100 + 3);
    assert!(output.image.len() > 3 << 17, "no branch needed two hops");
}

#[test]
fn many_far_branches_each_reach_their_own_target() {
    let tests: String = (0..300).map(|n| format!("s_cmp_eq_u32 s8, {n}\ns_cbranch_scc1 .Lcase{n}\n")).collect();
    let cases: String = (0..300).map(|n| format!(".Lcase{n}:\nv_add_u32 v1, {n}, v1\ns_branch .Lnext\n")).collect();
    let code = format!(
        "s_mov_b32 s8, 0\n.Lloop:\n{tests}{}s_branch .Ldone\n{cases}.Lnext:\ns_add_u32 s8, s8, 1\ns_branch .Lloop\n.Ldone:",
        repeat(5000, GROWS)
    );
    assert_code_gives(&code, "", (0..300).sum::<u32>() + 5000 * 0x100);
}

#[test]
fn a_direct_call_out_of_reach_returns_to_its_caller() {
    let code = format!(
        "s_call_b64 s[10:11], .Lsub\n{}{FINISH}.Lsub:\nv_add_u32 v1, 1, v1\ns_setpc_b64 s[10:11]",
        repeat(5000, GROWS)
    );
    assert_code_gives(&code, "", 5000 * 0x100 + 1);
}

#[test]
fn data_is_reached_before_the_code_and_after_it() {
    let load = |symbol| address(8, symbol) + "s_load_dword s10, s[8:9], 0\ns_waitcnt 0\nv_add_u32 v1, s10, v1\n";
    let past_the_end = address(8, "end") + "s_load_dword s10, s[8:9], -4\ns_waitcnt 0\nv_add_u32 v1, s10, v1\n";
    let data = ".rodata\nconstant: .long 1\n.data\nvariable: .long 2, 4\nend:\n";
    // With and without a change to the code around them.
    for (grows, sum) in [(GROWS, 0x107), ("", 7)] {
        assert_code_gives(&format!("{grows}{}{}{past_the_end}", load("constant"), load("variable")), data, sum);
    }
}

#[test]
fn an_address_may_be_built_in_any_order_and_around_other_code() {
    let code = format!(
        "s_cmp_eq_u32 0, 0\ns_getpc_b64 s[8:9]\n.Lpc:\ns_cselect_b32 s12, 16, 0\n{GROWS}s_mov_b64 s[10:11], s[8:9]
        s_add_u32 s10, value-.Lpc, s10\n{GROWS}s_addc_u32 s11, s11, 0\ns_load_dword s10, s[10:11], 0\ns_waitcnt 0
        v_add_u32 v1, s10, v1\nv_add_u32 v1, s12, v1"
    );
    assert_code_gives(&code, ".data\nvalue: .long 5\n", 0x215);
}

#[test]
fn one_pc_can_be_the_base_of_several_addresses() {
    let sum = |to: u16, symbol| format!("s_add_u32 s{to}, s8, {symbol}-.Lpc\ns_addc_u32 s{}, s9, 0\n", to + 1);
    let code = format!(
        "s_getpc_b64 s[8:9]\n.Lpc:\n{}{}{}s_swappc_b64 s[30:31], s[10:11]\ns_swappc_b64 s[30:31], s[12:13]
        s_load_dword s10, s[14:15], 0\ns_waitcnt 0\nv_add_u32 v1, s10, v1",
        sum(10, "first"),
        sum(12, "second"),
        sum(14, "value")
    );
    let rest = callee("first", GROWS) + &callee("second", "v_add_u32 v1, 1, v1\n") + ".data\nvalue: .long 4\n";
    assert_code_gives(&code, &rest, 0x105);
}

/// Tensile's long branch tests the sign of the distance when it runs.
#[test]
fn computed_long_branches_go_both_ways() {
    let jump = |label: &str, n| {
        format!(
            "s_getpc_b64 s[8:9]\n.Lpc{n}:\ns_add_i32 s10, {label}-.Lpc{n}-4, 4\ns_cmp_ge_i32 s10, 0\ns_cbranch_scc1 .Lforward{n}
            s_abs_i32 s10, s10\ns_sub_u32 s8, s8, s10\ns_subb_u32 s9, s9, 0\ns_setpc_b64 s[8:9]
            .Lforward{n}:\ns_add_u32 s8, s8, s10\ns_addc_u32 s9, s9, 0\ns_setpc_b64 s[8:9]\n"
        )
    };
    let code = format!("{}{REFUSED}.Lback:\n{GROWS}{FINISH}.Lahead:\n{GROWS}{}", jump(".Lahead", 0), jump(".Lback", 1));
    assert_code_gives(&code, "", 0x200);
}

#[test]
fn a_jump_may_have_several_producers_and_a_producer_several_jumps() {
    let code = format!(
        "{}s_mov_b32 s12, 0\n.Lloop:\ns_swappc_b64 s[30:31], s[10:11]\n{}s_add_u32 s12, s12, 1\ns_cmp_lt_u32 s12, 2
        s_cbranch_scc1 .Lloop\ns_swappc_b64 s[30:31], s[10:11]",
        address(10, "first"),
        address(10, "second")
    );
    assert_code_gives(&code, &(callee("first", GROWS) + &callee("second", "v_add_u32 v1, 1, v1\n")), 0x102);
}

#[test]
fn addresses_survive_in_vector_lanes_and_through_tail_calls() {
    let park = |pair: u16| format!("v_writelane_b32 v5, s{pair}, {pair}\nv_writelane_b32 v5, s{0}, {0}\n", pair + 1);
    let fetch = |pair: u16| format!("v_readlane_b32 s{pair}, v5, {pair}\nv_readlane_b32 s{0}, v5, {0}\n", pair + 1);
    let code = format!(
        "{}{}s_mov_b64 s[10:11], 0\n{}s_swappc_b64 s[30:31], s[10:11]",
        address(10, "outer"),
        park(10),
        fetch(10)
    );
    let outer =
        format!("s_waitcnt 0\n{}{}{}{}s_setpc_b64 s[8:9]", park(30), call("inner"), fetch(30), address(8, "inner"));
    assert_code_gives(&code, &(function("outer", &outer) + &callee("inner", GROWS)), 0x200);
}

#[test]
fn stored_pointers_lead_to_translated_code() {
    let through = |n| {
        format!(
            "{}s_load_dwordx2 s[8:9], s[8:9], {}\ns_waitcnt 0\ns_swappc_b64 s[30:31], s[8:9]\n",
            address(8, "table"),
            8 * n
        )
    };
    // A local function, an exported one, and a place inside that one; the table itself has no type.
    let rest = format!(
        "{}.globl exported\n{}.data\ntable: .quad local, exported, exported+(.Linside-exported)\n",
        callee("local", GROWS),
        callee("exported", &format!("{GROWS}.Linside:\nv_add_u32 v1, 1, v1\n"))
    );
    assert_code_gives(&(0..3).map(through).collect::<String>(), &rest, 0x202);
}

#[test]
fn data_among_the_code_is_still_read() {
    let load = |symbol| address(8, symbol) + "s_load_dword s10, s[8:9], 0\ns_waitcnt 0\nv_add_u32 v1, s10, v1\n";
    let typed = ".text\n.type typed,@object\ntyped: .long 0xffffff00\n.size typed, 4\n";
    assert_code_gives(&format!("{GROWS}{}", load("typed")), typed, 0);
    assert_code_gives(&format!("{GROWS}{}", load("bare")), ".text\nbare: .long 0xffffff01\n", 1);
    let indexed = "s_getpc_b64 s[8:9]\n.Lpc:\ns_load_dword s10, s[0:1], 8\ns_waitcnt 0\ns_lshl_b32 s10, s10, 2\ns_add_u32 s8, s8, s10
        s_addc_u32 s9, s9, 0\ns_mov_b32 s10, bare-.Lpc-28\ns_load_dword s10, s[8:9], s10\ns_waitcnt 0\nv_add_u32 v1, s10, v1";
    assert_code_gives(&format!("{GROWS}{indexed}"), ".text\nbare: .long 3\n", 0x103);
}

#[test]
fn a_jump_by_an_unknown_distance_is_refused() {
    let code = "s_load_dword s10, s[0:1], 8\ns_waitcnt 0\ns_getpc_b64 s[8:9]\ns_add_u32 s8, s8, s10\ns_addc_u32 s9, s9, 0\ns_setpc_b64 s[8:9]";
    assert_refused(code, "", Reason::UnknownAddress, "s_getpc_b64");
}

#[test]
fn broken_control_flow_is_refused_at_the_instruction() {
    assert_refused("s_cbranch_scc0 -20000", "", Reason::BadTarget, "s_cbranch_scc0");
    assert_refused("s_cbranch_scc0 20000", "", Reason::BadTarget, "s_cbranch_scc0");
    assert_refused("s_cbranch_scc0 1\nv_mov_b32 v1, 0xbf800001", "", Reason::BadTarget, "s_cbranch_scc0");
    assert_refused("s_branch 1\n.long 0x7e0202ff\ns_cbranch_scc0 -2", "", Reason::BadTarget, "s_branch");
    assert_refused(".long 0xffffffff", "", Reason::Undecodable(0xffff_ffff), "");
    assert_refused("s_cbranch_join s4", "", Reason::ControlFlow, "s_cbranch_join");
}

#[test]
fn a_kernel_is_refused_for_what_it_can_call() {
    assert_refused(
        &call("outer"),
        &(callee("outer", &call("inner")) + &callee("inner", REFUSED)),
        Reason::NoRule,
        "v_prng_b32",
    );
    let through_pointer =
        address(8, "table") + "s_load_dwordx2 s[8:9], s[8:9], 0\ns_waitcnt 0\ns_swappc_b64 s[30:31], s[8:9]";
    assert_refused(
        &through_pointer,
        &(callee("bad", REFUSED) + ".data\ntable: .quad bad\n"),
        Reason::NoRule,
        "v_prng_b32",
    );
}

#[test]
fn a_refused_export_is_named_and_traps() {
    let output =
        judge::translate(&object(&[kernel("k", GROWS)], &format!(".globl bad\n{}", callee("bad", REFUSED))), HOST);
    let names: Vec<_> =
        output.report.refused_functions.iter().map(|(name, refusal)| (name.as_str(), &refusal.reason)).collect();
    assert_eq!(names, [("bad", &Reason::NoRule)]);
    assert_eq!(status(&output, "k").0, Status::Translated);
    assert!(build::inspect("llvm-objdump", &["--disassemble-symbols=bad"], &output.image).contains("s_trap 2"));
}

#[test]
fn what_cannot_run_never_causes_a_refusal() {
    let junk = format!("{REFUSED}.long 0xffffffff\n");
    let code = format!(
        "{GROWS}s_cmp_eq_u32 0, 0\ns_cbranch_scc1 .Lgood\ns_cbranch_vccz .Lcall\ns_trap 2\n{junk}.Lcall:\n{}.long 0xffffffff\n.Lgood:",
        call("abort")
    );
    let output = assert_code_gives(&code, &(function("abort", "s_trap 2") + &function("unused", &junk)), 0x100);
    assert!(!build::inspect("llvm-objdump", &["-d"], &output.image).contains(".long"));
}

#[test]
fn other_traps_fall_through() {
    assert_refused(&format!("s_trap 3\n{REFUSED}"), "", Reason::NoRule, "v_prng_b32");
}

#[test]
fn a_body_with_no_end_gets_one() {
    for code in [GROWS, "v_mov_b32 v1, 0x100\n"] {
        let mut open = kernel("k", code);
        open.code = open.code.replace("s_endpgm", "");
        let output = judge::translate(&object(&[open, kernel("next", "")], ""), HOST);
        assert_eq!(run(&output.image, "k"), Ok(0x100));
    }
}

#[test]
fn a_kernel_with_no_code_is_not_its_neighbour() {
    let input =
        object(&[Kernel::new("empty", ""), kernel("k", GROWS), Kernel::new("hollow", ""), kernel("bad", REFUSED)], "");
    let output = assert_gives(&input, 0x100);
    for name in ["empty", "hollow"] {
        assert_eq!((status(&output, name).0, run(&output.image, name)), (Status::Unchanged, Ok(0)));
    }
}

#[test]
fn kernels_may_share_code_and_start_anywhere() {
    // As hand-written code has them: no sizes, and here not even aligned.
    let text = format!(
        ".text\n.p2align 8\n.Ltail:\n{GROWS}{FINISH}.globl k, second\n.protected k, second\n.type k,@function\n.type second,@function
        .p2align 8\nk:\ns_nop 0\nsecond:\n{}",
        kernel("", "s_branch .Ltail").code
    );
    let input = build::link(GUEST, &build::source_with(GUEST, &text, &[kernel("k", ""), kernel("second", "")]));
    assert_eq!(run(&assert_gives(&input, 0x100).image, "second"), Ok(0x100));
}

#[test]
fn both_entries_of_a_preloading_kernel_work() {
    for (grows, expected) in [("", 7), (GROWS, 0x107)] {
        // Only old firmware runs the first part, which here outgrows its 256 bytes and leaves a mark.
        let code = format!(
            "s_load_dwordx2 s[2:3], s[0:1], 0\ns_load_dword s4, s[0:1], 8\n{}s_waitcnt 0\ns_add_u32 s4, s4, 16\ns_branch .Lbody\n.p2align 8
            .Lbody:\ns_mov_b64 s[36:37], s[2:3]\nv_mov_b32 v1, s4\n{grows}{FINISH}",
            grows.repeat(8)
        );
        let input = object(
            &[Kernel { directives: ".amdhsa_user_sgpr_kernarg_preload_length 3".into(), ..Kernel::new("k", &code) }],
            "",
        );
        assert_eq!(run_with(&assert_gives(&input, expected).image, "k", false), Ok(expected + 16));
    }
}

#[test]
fn a_shared_callee_suits_its_largest_and_its_smallest_caller() {
    let fill = (3..128).map(|n| format!("v_mov_b32 v{n}, 1\n")).collect::<String>();
    let sum = (3..128).map(|n| format!("v_add_u32 v1, v{n}, v1\n")).collect::<String>();
    let frame = "scratch_store_dword off, v3, off offset:28\n";
    let reload = "scratch_load_dword v3, off, off offset:28\ns_waitcnt 0\n";
    let crowded = kernel("k", &format!("{fill}{frame}{}{reload}{sum}", call("shared")));
    let kernels =
        [Kernel { vgprs: 128, largest_workgroup: 1024, private: 32, ..crowded }, kernel("small", &call("shared"))];
    let output = assert_gives(&object(&kernels, &callee("shared", GROWS)), 0x100 + 125);
    assert_eq!(run(&output.image, "small"), Ok(0x100));
    assert!(output.report.kernels.iter().all(|kernel| kernel.added_private > 0));
}

/// Each level keeps its depth in its frame, and new code stands before, among and after the moves of the stack pointer.
#[test]
fn spills_stay_clear_of_a_recursive_stack() {
    let body = format!(
        "{GROWS}s_mov_b32 s10, s33\ns_mov_b32 s33, s32\nv_writelane_b32 v5, s30, 0\nv_writelane_b32 v5, s31, 1\nv_writelane_b32 v5, s10, 2
        scratch_store_dwordx2 off, v[4:5], s33\n{GROWS}s_add_i32 s32, s32, 16\n{GROWS}s_sub_u32 s12, s12, 1\ns_cbranch_scc1 .Lleaf
        v_add_u32 v4, 1, v4\n{}.Lleaf:\ns_mov_b32 s32, s33\n{GROWS}scratch_load_dwordx2 v[4:5], off, s33\ns_waitcnt 0\nv_add_u32 v1, v4, v1
        v_readlane_b32 s30, v5, 0\nv_readlane_b32 s31, v5, 1\nv_readlane_b32 s33, v5, 2\n",
        call("deep")
    );
    let code = format!("s_mov_b32 s12, 2\nv_mov_b32 v4, 1\nv_mov_b32 v127, 0\n{}", call("deep"));
    let deep = Kernel { vgprs: 128, largest_workgroup: 1024, private: 48, dynamic_stack: true, ..kernel("k", &code) };
    let input = object(&[deep], &callee("deep", &body));
    let launch = |image: &[u8], gpu: &str| {
        let mut machine = Machine::new(gpu.parse().unwrap(), Options::default()).unwrap();
        let (module, out) = (machine.load(image).unwrap(), machine.allocate(4));
        let dispatch =
            Dispatch { grid: [64, 1, 1], workgroup: [64, 1, 1], kernargs: &out.to_le_bytes(), ..Dispatch::default() };
        machine.run(module.kernel("k").unwrap(), &dispatch).unwrap_or_else(|stop| panic!("{stop}"));
        machine.read(out, 4).unwrap()
    };
    let (output, expected) = (judge::translate(&input, HOST), (3 * 0x400 + 1 + 2 + 3u32).to_le_bytes());
    assert!(output.report.kernels[0].added_private > 0, "{:?}", output.report);
    assert_eq!([launch(&input, GUEST), launch(&output.image, HOST)], [expected; 2]);
}

#[test]
fn vgprs_that_are_also_agprs_stay_so() {
    let code = format!("v_mov_b32 v41, 5\n{GROWS}v_accvgpr_read_b32 v3, a1\nv_add_u32 v1, v3, v1");
    let input = object(&[Kernel { agprs: 8, ..kernel("k", &code) }], "");
    let output = judge::translate(&input, HOST);
    let text = build::inspect("llvm-objdump", &["-D", "-j", ".rodata"], &output.image);
    assert!(text.contains(".amdhsa_accum_offset 40"), "{text}");
}

#[test]
fn an_operand_that_passes_the_last_register_is_refused() {
    let past_v255 = ".long 0xd9c60000, 0xff000001";
    assert_refused(past_v255, "", Reason::Form, "ds_read_b64_tr_b16 v[255:256]");

    // The host has ds_read_b128 v[254:257], but must not get v256 as a temporary for having seen it.
    let all: String = (0..256).map(|n| format!("v_cmp_eq_u32 vcc, 0, v{n}\n")).collect();
    let code = format!("{GROWS}{all}.long 0xd9fe0000, 0xfe000001");
    let input = object(&[Kernel { vgprs: 256, ..kernel("k", &code) }], "");
    let refusal = translate_unchecked(&input).kernels.remove(0).refusal;
    assert_eq!(refusal.map(|refusal| refusal.reason), Some(Reason::Form));
}

/// For input that the static checker does not accept.
fn translate_unchecked(input: &[u8]) -> Report {
    rjitsu_translate::translate(input, &rjitsu_translate::Options::new(HOST.parse().unwrap())).unwrap().report
}

#[test]
fn every_operand_code_is_translated_or_refused() {
    // v_cvt_pk_bf16_f32 v1, CODE, v0, for each scalar register, constant and special source but the literal.
    let with = |code: u32| kernel(&format!("k{code}"), &format!(".long 0xd2680001, {}", 256 << 9 | code));
    let input = object(&(0..255).map(with).collect::<Vec<_>>(), "");
    let report = translate_unchecked(&input);
    for (kernel, code) in report.kernels.iter().map(|kernel| (kernel, kernel.name[1..].parse().unwrap())) {
        let is_reserved = matches!(code, 125 | 209..=234 | 249 | 250);
        assert_eq!(kernel.status, if is_reserved { Status::Refused } else { Status::Translated }, "{kernel:?}");
    }
}

/// Work that grew with the square of either number would not finish.
#[test]
fn very_many_kernels_and_calls_translate() {
    let mut kernels: Vec<_> = (0..3000).map(|n| kernel(&format!("k{n}"), &call("shared"))).collect();
    kernels.push(kernel("k", &repeat(20_000, &call("shared"))));
    assert_gives(&object(&kernels, &callee("shared", GROWS)), 20_000 * 0x100);
}
