//! `rjitsu run` and `rjitsu translate`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Build, GUEST, HOST, Machine, Output, artifact, corpus_file, files, llvm};
use crate::support::{replace, rjitsu, run, scratch_dir, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        run_simulates_and_presents,
        run_returns_the_programs_status,
        run_keeps_the_users_preload,
        run_works_once_installed,
        wrong_usage_is_status_2,
        translate_is_quiet_and_repeatable,
        a_refusal_writes_nothing,
        keep_going_writes_the_rest,
        bad_input_is_explained_and_writes_nothing,
        a_bad_destination_is_explained,
        an_earlier_stepping_is_refused,
        names_cannot_reach_the_terminal,
    ]
}

fn run_simulates_and_presents() {
    let machine = Machine::new(HOST);
    let program = Build::hip("programs/lanes.hip", "gfx950 gfx942").path();
    let mut command = rjitsu();
    machine.configure(command.args(["run", "--guest", "GFX950", "--simulate", HOST, "--"]).arg(program));
    run(&mut command).succeeded().said("launching `count_lanes`");
}

fn run_returns_the_programs_status() {
    run(rjitsu().args(["run", "sh", "-c", "echo \"$0\"; exit 7", "--help"])).exited(7).printed("--help\n");
    run(rjitsu().args(["run", "--", "no-such-program"])).exited(127).said("cannot run no-such-program");
}

fn run_keeps_the_users_preload() {
    let output = run(rjitsu().args(["run", "printenv", "LD_PRELOAD"]).env("LD_PRELOAD", "libm.so.6")).succeeded();
    assert_eq!(output.stdout, format!("libm.so.6:{}\n", artifact("librjitsu.so").canonicalize().unwrap().display()));
}

fn run_works_once_installed() {
    let dir = scratch_dir();
    let prefix = dir.path().join("with a space");
    let install = |name: &str, folder: &str| {
        fs::create_dir_all(prefix.join(folder)).unwrap();
        fs::hard_link(artifact(name), prefix.join(folder).join(name)).unwrap();
    };
    let show_libraries =
        || run(Command::new(prefix.join("bin/rjitsu")).env_clear().args(["run", "/bin/cat", "/proc/self/maps"]));
    install("rjitsu", "bin");
    show_libraries().exited(1).said("cannot find librjitsu.so");
    install("librjitsu.so", "lib");
    show_libraries().succeeded().printed("with a space/lib/librjitsu.so");
}

fn wrong_usage_is_status_2() {
    for arguments in [
        "",
        "run",
        "run --guest gfx1 true",
        "run --simulate radeon true",
        "translate in.co -o out.co",
        "translate in.co --target gfx1250 --revision z9 -o out.co",
        "translate in.co --target gfx1 -o out.co",
        "translate in.co --target gfx942 -o out.co --jobs 0",
    ] {
        assert_eq!(run(rjitsu().args(arguments.split_whitespace())).exited(2).stdout, "");
    }
}

/// An empty folder to translate into.
struct Destination(TempDir);

impl Destination {
    fn new() -> Self {
        Self(scratch_dir())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("out.co")
    }

    fn translate(&self, input: &Path, options: &[&str]) -> Output {
        run(rjitsu().arg("translate").arg(input).args(["--target", HOST, "-o"]).arg(self.file()).args(options))
    }

    fn translate_bytes(&self, bytes: &[u8], options: &[&str]) -> Output {
        let dir = scratch_dir();
        fs::write(dir.path().join("in.co"), bytes).unwrap();
        self.translate(&dir.path().join("in.co"), options)
    }

    fn is_empty(&self) -> bool {
        files(self.0.path(), "").is_empty()
    }
}

fn with_a_refused_kernel() -> PathBuf {
    Build::code_object("programs/refused.hip", GUEST).path()
}

fn translate_is_quiet_and_repeatable() {
    let (input, destination) = (corpus_file(GUEST, "bitsandbytes-rocm715.000"), Destination::new());
    let translate = |input: &Path, jobs| {
        let output = destination.translate(input, &["--jobs", jobs]).succeeded();
        assert_eq!((&*output.stdout, &*output.stderr), ("", ""));
        fs::read(destination.file()).unwrap()
    };
    let first = translate(&input, "1");
    assert!(first == translate(&input, "7"), "the output depends on the number of threads");
    assert!(first == translate(&destination.file(), "1"), "translating the output changes it");
}

fn a_refusal_writes_nothing() {
    let destination = Destination::new();
    let output = destination.translate(&with_a_refused_kernel(), &[]).exited(1);
    output.said("cannot translate kernel `scaled_fp4`").said("v_cvt_scalef32_pk_f32_fp4").said("--keep-going");
    assert!(destination.is_empty());

    fs::write(destination.file(), "precious").unwrap();
    destination.translate(&with_a_refused_kernel(), &["--json"]).exited(1).printed(r#""status":"refused""#);
    assert_eq!(fs::read_to_string(destination.file()).unwrap(), "precious");
}

fn keep_going_writes_the_rest() {
    let destination = Destination::new();
    let output = destination.translate(&with_a_refused_kernel(), &["--keep-going", "--json"]).exited(1);
    llvm::assert_is_code_for(&destination.file(), HOST);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let kernel =
        |name: &str| report["kernels"].as_array().unwrap().iter().find(|kernel| kernel["name"] == name).unwrap();
    assert!(
        ["translated", "unchanged"]
            .map(|status| json!({"name": "ordinary", "status": status, "reason": null}))
            .contains(kernel("ordinary"))
    );
    assert_eq!(kernel("scaled_fp4")["status"], "refused");
    assert!(kernel("scaled_fp4")["reason"].as_str().unwrap().contains("v_cvt_scalef32_pk_f32_fp4"));
}

fn bad_input_is_explained_and_writes_nothing() {
    let destination = Destination::new();
    let built = |flags: &str| fs::read(Build::hip("programs/lanes.hip", GUEST).with(flags).path()).unwrap();
    let whole = built("--cuda-device-only --no-gpu-bundle-output -c");
    for (bytes, explanation) in [
        (&b""[..], "not"),
        (&b"some text, and more than enough of it to fill the header of an ELF file"[..], "not"),
        (&whole[..40], "truncated"),
        (&whole[..whole.len() / 2], "truncated"),
        (&whole[..whole.len() - 1], "truncated"),
        (&fs::read(artifact("rjitsu")).unwrap(), "not"),
        (&built("--cuda-device-only -c"), "an offload bundle for gfx950"),
        (&built("--cuda-device-only -c --offload-compress"), "an offload bundle for gfx950"),
        (&built("--cuda-device-only -c")[..30], "bundle"),
        (&built(""), "host program or library with offload bundles for gfx950"),
    ] {
        let output =
            destination.translate_bytes(bytes, &["--keep-going", "--json"]).exited(1).said("in.co").said(explanation);
        assert!(destination.is_empty() && output.stdout.is_empty() && output.stderr.lines().count() == 1, "{output}");
    }
    destination.translate(Path::new("missing.co"), &[]).exited(1).said("cannot read missing.co");
}

fn a_bad_destination_is_explained() {
    let (input, destination) = (Build::code_object("programs/lanes.hip", GUEST).path(), Destination::new());
    fs::create_dir(destination.file()).unwrap();
    destination.translate(&input, &[]).exited(1).said("cannot write").said("out.co");
}

fn an_earlier_stepping_is_refused() {
    let (input, destination) = (Build::code_object("programs/lanes.hip", "gfx1250").path(), Destination::new());
    let translate = |revision| {
        run(rjitsu()
            .arg("translate")
            .arg(&input)
            .args(["--target", "gfx1250", "--revision", revision, "-o"])
            .arg(destination.file()))
    };
    translate("A0").exited(1).said("A0 stepping of gfx1250");
    assert!(destination.is_empty());
    translate("b0").succeeded();
    assert!(fs::read(destination.file()).unwrap() == fs::read(&input).unwrap());
}

fn names_cannot_reach_the_terminal() {
    const NAME: &str = "\x1b[2J\n\u{9b}x\"y";
    let bytes = replace(fs::read(with_a_refused_kernel()).unwrap(), b"scaled_fp4", NAME.as_bytes());
    let output = Destination::new().translate_bytes(&bytes, &["--json"]).exited(1).said(r#"`\u{1b}[2J\n\u{9b}x"y`"#);
    assert!(!(output.stdout.clone() + &output.stderr).contains(['\x1b', '\u{9b}']), "{output}");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert!(report["kernels"].as_array().unwrap().iter().any(|kernel| kernel["name"] == NAME), "{output}");
}
