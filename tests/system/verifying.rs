//! `rjitsu verify`.

use std::{fs, path::Path};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Output, corpus_file, replace, rjitsu, run, scratch_dir, trials};

pub fn trials() -> Vec<Trial> {
    trials![verify_passes_compiled_code, verify_reports_a_missing_wait, verify_explains_bad_input]
}

fn verify(file: &Path, options: &[&str]) -> Output {
    run(rjitsu().arg("verify").arg(file).args(options))
}

fn verify_passes_compiled_code() {
    let file = corpus_file("gfx1250", "jax-plugin-linalg");
    verify(&file, &[]).succeeded().printed("0 findings in ").printed(" bytes of gfx1250 code\n");
    // Compilers write MODE without the padding that the strict rules want.
    verify(&file, &["--strict"]).exited(1).printed("any-mode-write: ");
}

fn verify_reports_a_missing_wait() {
    const WAIT_FOR_SCALAR_LOADS: u32 = 0xbf8c_c07f;
    const NOP: u32 = 0xbf80_0000;
    let code = fs::read(corpus_file("gfx942", "jax-plugin-linalg")).unwrap();
    let code = replace(code, &WAIT_FOR_SCALAR_LOADS.to_le_bytes(), &NOP.to_le_bytes());
    let dir = scratch_dir();
    let file = dir.path().join("broken.co");
    fs::write(&file, replace(code, b"Kernel", b"\x1b[2Jel")).unwrap();

    let text = verify(&file, &[]).exited(1).printed("missing-wait: ").printed("needs lgkmcnt(0)").printed("\\u{1b}[2J");
    let json = verify(&file, &["--json"]).exited(1);
    assert!(!text.stdout.contains('\x1b') && !json.stdout.contains('\x1b'));
    let report: Value = serde_json::from_str(&json.stdout).unwrap();
    let first = &report["findings"][0];
    assert_eq!((report["target"].as_str(), first["rule"].as_str()), (Some("gfx942"), Some("missing-wait")));
    assert!(first["cause"]["instruction"].as_str().unwrap().starts_with("s_load_dword"), "{first}");
    text.printed(&format!("\n  at {:#x}: ", first["at"]["address"].as_u64().unwrap()));
}

fn verify_explains_bad_input() {
    for (file, reason) in [
        (Path::new("no-such-file"), "cannot read no-such-file"),
        (Path::new("/dev/null"), "not a valid 64-bit ELF file"),
        (Path::new("/bin/sh"), "not an AMD GPU code object"),
        (&corpus_file("containers", "jax-plugin"), "it holds offload bundles"),
    ] {
        assert_eq!(verify(file, &["--json"]).exited(1).said(reason).stdout, "");
    }
    run(rjitsu().arg("verify")).exited(2);
}
