//! Which GPU the program is told that it has.

use libtest_mimic::Trial;

use crate::support::{Build, GUEST, HOST, Machine, Output, dev_dir, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        native_code_wins,
        generic_code_is_native,
        a_compressed_bundle_names_the_guest,
        a_library_names_the_guest,
        a_bundles_settings_are_presented,
        the_setting_overrides_native_code,
        a_bad_setting_is_named,
        code_that_cannot_run_is_named,
        each_gpu_gets_its_own_guest,
    ]
}

const LANES: &str = "programs/lanes.hip";

fn run_on(gpus: &str, build: &Build, guest: &str) -> Output {
    run(Machine::new(gpus).command(&build.path()).env("RJITSU_GUEST", guest))
}

fn assert_translated(output: Output) -> Output {
    output.succeeded().said("presenting this gfx942").said("launching `count_lanes`")
}

fn assert_untouched(output: Output) -> Output {
    output.succeeded().said("passing native").never_said("presenting").never_said("translated").never_said("wrapped")
}

fn native_code_wins() {
    assert_untouched(run_on(HOST, &Build::hip(LANES, "gfx950 gfx942"), ""));
    assert_untouched(run_on(HOST, &Build::hip(LANES, "gfx950 gfx942").with("--offload-compress"), ""));
}

fn generic_code_is_native() {
    assert_untouched(run_on(HOST, &Build::hip(LANES, "gfx950 gfx9-4-generic"), ""));
}

fn a_compressed_bundle_names_the_guest() {
    assert_translated(run_on(HOST, &Build::hip(LANES, "gfx803 gfx950").with("--offload-compress"), ""));
}

/// The program is started as an argument of the loader, too, which hides its own path.
fn a_library_names_the_guest() {
    let library = Build::hip(LANES, GUEST).with("-shared -fPIC").path();
    let machine = Machine::new(HOST);
    assert_translated(run(machine.command(&Build::hsa("hsa/open_locally.cpp").path()).arg(library)));
    let loader = dev_dir().join("rocm/lib/ld-linux-x86-64.so.2");
    assert_translated(run(machine.command(&loader).arg(Build::hip(LANES, GUEST).path())));
}

fn a_bundles_settings_are_presented() {
    assert_translated(run_on(HOST, &Build::hip(LANES, "gfx950:sramecc+:xnack-"), "")).said("as gfx950:sramecc+:xnack-");
}

fn the_setting_overrides_native_code() {
    assert_translated(run_on(HOST, &Build::hip(LANES, "gfx950 gfx942"), " GFX950 "));
}

fn a_bad_setting_is_named() {
    assert_translated(run_on(HOST, &Build::hip(LANES, GUEST), "gfx95o")).said("error: ignoring RJITSU_GUEST=gfx95o");
    let mut command = Machine::new(HOST).command(&Build::hip(LANES, GUEST).path());
    let variables = ["RJITSU_LOG", "RJITSU_CACHE_SIZE", "RJITSU_DISABLE"];
    let output = run(command.envs(variables.map(|name| (name, "plenty")))).succeeded();
    variables.into_iter().fold(output, |output, name| output.said(&format!("error: ignoring {name}=plenty: expected")));
}

fn code_that_cannot_run_is_named() {
    run_on(HOST, &Build::hip(LANES, "gfx803"), "").failed().said("has kernels only for gfx803");
}

fn each_gpu_gets_its_own_guest() {
    let output = assert_translated(run_on("gfx942,gfx950", &Build::hip(LANES, GUEST), ""));
    assert_eq!(output.messages("presenting").len(), 1, "{output}");
    run_on("gfx950,gfx942", &Build::hip(LANES, GUEST), "").succeeded().never_said("launching `count_lanes`");
}
