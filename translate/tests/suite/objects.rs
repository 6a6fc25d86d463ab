//! Code objects as files: what is kept, what is changed, and what is turned away.

use std::borrow::Cow;

use fastrand::Rng;
use object::{Object, ObjectSection, ObjectSymbol};
use rjitsu_translate::{Error, Options, Reason, Report, Status, translate};

use crate::build::{self, Kernel, inspect};
use crate::flow::{GROWS, GUEST, HOST, REFUSED, address, assert_gives, call, callee, kernel, object, run, status};
use crate::judge;

fn options() -> Options {
    Options::new(HOST.parse().unwrap())
}

/// A kernel that calls by name and through a table, and reads a variable. It gives 0x305.
fn varied(target: &str) -> String {
    let code = format!(
        "{GROWS}{}{}s_load_dword s12, s[8:9], 8\ns_load_dwordx2 s[8:9], s[8:9], 0\ns_waitcnt 0\nv_add_u32 v1, s12, v1\ns_swappc_b64 s[30:31], s[8:9]",
        call("first"),
        address(8, "table")
    );
    let rest = format!(
        "{}{}.data\n.globl table\n.protected table\n.type table,@object\ntable: .quad second, 5\n.size table, 16\n",
        callee("first", GROWS),
        callee("second", GROWS)
    );
    build::source(target, &[kernel("k", &code)], &rest)
}

#[test]
fn every_way_of_linking_gives_a_sound_file() {
    let scripts = tempfile::tempdir().unwrap();
    let script = scripts.path().join("code-first");
    std::fs::write(
        &script,
        "SECTIONS { . = 0x1000; .text : { *(.text) } . = ALIGN(0x1000); .rodata : { *(.rodata) } }",
    )
    .unwrap();
    let ways: [(&[&str], &[&str]); 7] = [
        (&[], &[]),
        (&["-g"], &[]),
        (&[], &["--strip-all"]),
        (&[], &["--no-rosegment"]),
        (&[], &["--emit-relocs"]),
        (&[], &["-z", "max-page-size=65536"]),
        (&[], &["-T", script.to_str().unwrap()]),
    ];
    for (assembler, linker) in ways {
        let output = assert_gives(&build::link_with(GUEST, &varied(GUEST), assembler, linker), 0x305);
        // LLVM warns of anything that is out of place, and a warning fails the test.
        assert!(inspect("llvm-readelf", &["--all"], &output.image).contains("gfx942"), "{linker:?}");
        let code = inspect("llvm-objdump", &["-d", "-l"], &output.image);
        assert!(!code.contains("v_cvt_pk_bf16_f32") && !code.contains(".long") && !code.contains("in.s"), "{linker:?}");
    }
}

#[test]
fn versions_4_to_6_keep_their_version() {
    for version in [4, 5, 6] {
        let input = build::link(GUEST, &format!(".amdhsa_code_object_version {version}\n{}", varied(GUEST)));
        assert_eq!(assert_gives(&input, 0x305).image[8], version - 2);
    }
}

#[test]
fn symbols_keep_their_names_and_data_its_place() {
    let input = build::link(GUEST, &varied(GUEST));
    let output = judge::translate(&input, HOST).image;
    let (before, after) = (object::File::parse(&*input).unwrap(), object::File::parse(&*output).unwrap());
    let text = after.section_by_name(".text").unwrap();
    assert_eq!(before.symbols().count(), after.symbols().count());
    for (old, new) in
        before.symbols().chain(before.dynamic_symbols()).zip(after.symbols().chain(after.dynamic_symbols()))
    {
        assert_eq!((old.name(), old.flags()), (new.name(), new.flags()));
        if new.section_index() == Some(text.index()) {
            assert!(
                new.size() > old.size() && text.data_range(new.address(), new.size()).unwrap().is_some(),
                "{new:?}"
            );
        } else {
            assert_eq!((old.address(), old.size()), (new.address(), new.size()));
        }
    }
    let old_code = before.section_by_name(".text").unwrap().data().unwrap();
    assert!(!output.windows(64).any(|window| window == &old_code[..64]), "the guest's code is still in the file");
}

#[test]
fn code_that_needs_no_change_keeps_its_bytes() {
    let input = object(&[kernel("k", "v_mov_b32 v1, 9\ns_nop 3\ns_cbranch_scc1 0")], "");
    let output = assert_gives(&input, 9);
    assert_eq!(status(&output, "k").0, Status::Unchanged);
    let [before, after] = [&input, &output.image].map(|image| {
        let file = object::File::parse(&**image).unwrap();
        let (symbol, text) = (file.symbol_by_name("k").unwrap(), file.section_by_name(".text").unwrap());
        text.data_range(symbol.address(), symbol.size()).unwrap().unwrap()
    });
    assert_eq!(before, after);
}

fn crowded(name: &str) -> Kernel {
    let all: String = (3..128).map(|n| format!("v_cmp_eq_u32 vcc, 0, v{n}\n")).collect();
    Kernel { vgprs: 128, largest_workgroup: 1024, private: 252, ..kernel(name, &format!("{GROWS}{all}")) }
}

#[test]
fn the_note_follows_the_code_even_when_it_outgrows_its_place() {
    let kernels: Vec<_> = ["k", "a", "b", "c", "d", "e", "f", "g"].map(crowded).into();
    let input = object(&kernels, "");
    let output = assert_gives(&input, 0x100);
    let note_size = |image: &[u8]| object::File::parse(image).unwrap().section_by_name(".note").unwrap().size();
    assert!(note_size(&output.image) > note_size(&input));

    let kernel = &output.report.kernels[0];
    assert_eq!((kernel.private_size, kernel.kernarg_size), (252, 16));
    let note = inspect("llvm-readelf", &["--notes"], &output.image).replace(' ', "");
    let private = format!(".private_segment_fixed_size:{}\n", 252 + kernel.added_private);
    for (line, count) in
        [(private.as_str(), 8), (".vgpr_count:128\n", 8), (".kernarg_segment_size:16\n", 8), ("amdhsa--gfx942\n", 1)]
    {
        assert_eq!(note.matches(line).count(), count, "{line} in {note}");
    }
}

#[test]
fn more_scratch_is_refused_where_dispatches_cannot_get_it() {
    let input = object(&[crowded("k"), kernel("roomy", GROWS)], "");
    let output = judge::translate_with(&input, &Options { can_add_scratch: false, ..options() });
    assert_eq!(status(&output, "k"), (Status::Refused, Some(Reason::CannotAddScratch)));
    assert_eq!(run(&output.image, "roomy"), Ok(0x100));
}

#[test]
fn lds_beyond_the_hosts_is_refused() {
    let sized = |name, lds| Kernel { lds, ..kernel(name, GROWS) };
    let output = assert_gives(&object(&[sized("k", 65536), sized("large", 65540)], ""), 0x100);
    assert_eq!(status(&output, "large"), (Status::Refused, Some(Reason::Lds { needed: 65540, limit: 65536 })));
    assert_eq!(run(&output.image, "large"), Err(rjitsu_sim::Reason::Trap(2)));
}

#[test]
fn the_image_carries_its_report_and_its_refusals_outlive_another_translation() {
    let output = judge::translate(&object(&[crowded("k"), kernel("bad", REFUSED)], ""), HOST);
    assert_eq!(Report::read(&output.image).as_ref(), Some(&output.report));
    for host in [HOST, GUEST] {
        assert_eq!(status(&judge::translate(&output.image, host), "bad"), (Status::Refused, Some(Reason::NoRule)));
    }
}

#[test]
fn every_blocker_can_be_listed_in_order() {
    let input = object(&[kernel("a", &format!("{REFUSED}{GROWS}v_cvt_f32_fp8 v1, v1")), kernel("b", REFUSED)], "");
    let listed = judge::translate_with(&input, &Options { list_blockers: true, ..options() });
    let blockers: Vec<_> = listed
        .report
        .blockers
        .iter()
        .map(|blocker| (blocker.place.as_ref().unwrap().offset, &blocker.reason))
        .collect();
    assert_eq!(blockers, [(20, &Reason::NoRule), (44, &Reason::Fp8Format), (276, &Reason::NoRule)]);
    assert!(listed.image == judge::translate(&input, HOST).image);
}

#[test]
fn objects_without_kernels_or_without_code_are_translated() {
    let library = build::link(GUEST, &build::source(GUEST, &[], &format!(".globl f\n{}", callee("f", GROWS))));
    let code = inspect("llvm-objdump", &["--disassemble-symbols=f"], &judge::translate(&library, HOST).image);
    assert!(code.contains("v_add3_u32") && !code.contains("v_cvt_pk_bf16_f32"), "{code}");

    let data = judge::translate(&build::link(GUEST, ".data\n.globl x\nx: .long 0x11223344\n"), HOST).image;
    assert_eq!(rjitsu_translate::identify(&data).unwrap().to_string(), HOST);
    assert!(inspect("llvm-objdump", &["-s", "-j", ".data"], &data).contains("44332211"));
}

#[test]
fn native_code_is_returned_as_it_is() {
    for guest in [HOST, "gfx9-4-generic"] {
        let input = build::link(
            guest,
            &format!(".amdhsa_code_object_version 6\n{}", build::source(guest, &[kernel("k", "")], "")),
        );
        let translation = translate(&input, &options()).unwrap();
        assert!(matches!(translation.image, Cow::Borrowed(_)));
        assert_eq!(translation.report.count(Status::Unchanged), 1);
    }
}

#[test]
fn settings_are_kept_or_the_pair_is_turned_away() {
    let label = |features: &str, host: &str| {
        let input = build::link_with(GUEST, "", &[&format!("-mattr={features}")], &[]);
        translate(&input, &Options::new(host.parse().unwrap())).map(|translation| translation.report.host.to_string())
    };
    assert_eq!(label("", "gfx942:sramecc+:xnack-").unwrap(), "gfx942");
    assert_eq!(label("-xnack,+sramecc", "gfx942:sramecc+:xnack-").unwrap(), "gfx942:sramecc+:xnack-");
    assert_eq!(label("+xnack", "gfx942:xnack-").unwrap(), "gfx942");
    for (features, host) in
        [("-xnack", "gfx942:xnack+"), ("-sramecc", "gfx942:sramecc+"), ("", "gfx1100"), ("", "gfx90a")]
    {
        assert!(matches!(label(features, host), Err(Error::Pair(_))), "{features} for {host}");
    }
}

#[test]
fn other_files_get_errors_that_tell_them_apart() {
    let good = object(&[kernel("k", GROWS)], "");
    let with = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let error = |bytes: &[u8]| translate(bytes, &options()).err().unwrap();
    assert_eq!(error(b"__CLANG_OFFLOAD_BUNDLE__\x01"), Error::Bundle);
    assert_eq!(error(b"CCOB\x03\0"), Error::Bundle);
    assert_eq!(error(&with(8, 1)), Error::Version(3));
    assert_eq!(error(&with(48, 0xfe)), Error::UnknownProcessor(0xfe));
    for foreign in [&b""[..], b"text", &with(18, 62), &with(16, 1), &with(4, 1)] {
        assert!(matches!(error(foreign), Error::Foreign(_)));
    }
    for length in 4..good.len() {
        assert!(matches!(error(&good[..length]), Error::Malformed(_)), "{length} bytes");
    }
}

#[test]
fn a_relocation_in_the_code_is_an_error() {
    let source = build::source(GUEST, &[kernel("k", "s_branch 2\n.quad elsewhere")], ".globl elsewhere\n");
    let input = build::link_with(GUEST, &source, &[], &["-z", "notext"]);
    assert!(matches!(translate(&input, &options()), Err(Error::Unsupported(_))));
}

#[test]
fn damaged_files_never_cause_a_panic() {
    damage(&build::link(GUEST, &varied(GUEST)), &options());
    let for_sibling = build::link_with(GUEST, &varied(GUEST), &["-mattr=+xnack"], &[]);
    damage(&for_sibling, &Options::new("gfx950:xnack-".parse().unwrap()));
}

fn damage(good: &[u8], options: &Options) {
    let (mut rng, mut translated) = (Rng::with_seed(1), 0);
    let used: Vec<_> = (0..good.len()).filter(|&at| good[at & !7..].iter().take(8).any(|&byte| byte != 0)).collect();
    for _ in 0..if judge::is_long_run() { 500_000 } else { 5000 } {
        let mut bytes = good.to_vec();
        for _ in 0..rng.usize(1..5) {
            bytes[*rng.choice(&used).unwrap()] = [0, 0xff, 0x80, rng.u8(..), rng.u8(..16)][rng.usize(..5)];
        }
        translated +=
            usize::from(translate(&bytes, options).is_ok_and(|translation| translation.image.len() < 1 << 20));
    }
    assert!(translated > 1000);
}

#[test]
fn an_image_without_program_headers_is_translated() {
    let mut input = build::link(GUEST, &varied(GUEST));
    input[32..40].fill(0);
    input[56..58].fill(0);
    let output = translate(&input, &options()).unwrap();
    assert_eq!(output.report.count(Status::Translated), 1);
    assert!(inspect("llvm-objdump", &["--disassemble-symbols=second"], &output.image).contains("v_add3_u32"));
}
