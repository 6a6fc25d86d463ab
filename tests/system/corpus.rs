//! Whole libraries' code objects: they translate, LLVM reads the result, and ROCr loads it.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::{Build, Machine, corpus, llvm, rjitsu, run, trial};

/// The guest, the host, and the host's LDS in bytes.
const PAIRS: &[(&str, &str, u32)] = &[("gfx950", "gfx942", 64 << 10), ("gfx942", "gfx950", 160 << 10)];
const PACKAGES: &[&str] = &["bitsandbytes", "jax-plugin", "jax-pjrt"];

pub fn trials() -> Vec<Trial> {
    let rows = PAIRS.iter().flat_map(|pair| PACKAGES.iter().map(move |package| (package, pair)));
    rows.map(|(package, &(guest, host, lds))| {
        trial(format!("corpus::{package}::{guest}_on_{host}"), move || {
            all_that_fit_translate(package, guest, host, lds)
        })
    })
    .collect()
}

fn all_that_fit_translate(package: &str, guest: &str, host: &str, lds: u32) {
    let machine = Machine::new(host);
    let mut outputs = Vec::new();
    for input in corpus(guest, package) {
        let output = machine.path(input.file_name().unwrap().to_str().unwrap());
        let result = run(rjitsu()
            .arg("translate")
            .arg(&input)
            .args(["--target", host, "--keep-going", "--json", "-o"])
            .arg(&output));
        let report: Value = serde_json::from_str(&result.stdout).unwrap_or_else(|_| panic!("{result}"));
        let kernels = report["kernels"].as_array().unwrap();
        let mut expected = llvm::kernels(&input);
        assert!(llvm::kernels(&output).keys().eq(expected.keys()), "{}", input.display());
        for kernel in kernels {
            let fits = expected.remove(kernel["name"].as_str().unwrap()).unwrap().group <= lds;
            assert_eq!(kernel["status"] != "refused", fits, "{kernel} in {}", input.display());
        }
        assert!(expected.is_empty(), "not reported: {expected:?}");
        result.exited(kernels.iter().any(|kernel| kernel["status"] == "refused").into());
        llvm::assert_is_code_for(&output, host);
        outputs.push(output);
    }
    let loaded = run(machine.without_rjitsu(&Build::hsa("hsa/load.cpp").path()).args(&outputs)).succeeded();
    assert_eq!(loaded.stdout.lines().filter(|line| line.starts_with("0x0000 ")).count(), outputs.len(), "{loaded}");
}
