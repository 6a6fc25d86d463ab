//! Our reading of offload bundles, against clang's.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Build, corpus, corpus_file, run, scratch_dir, trials};

// By path, as the library and the simulator both export `OnLoad` and cannot be linked together.
#[path = "../../src/bundle.rs"]
mod bundle;

pub fn trials() -> Vec<Trial> {
    trials![every_version_and_compression_is_read, real_libraries_are_read, damage_is_harmless]
}

const TARGETS: [&str; 3] = ["gfx1100", "gfx90a:xnack-", "gfx950"];

fn compiled(flags: &str) -> Vec<u8> {
    fs::read(Build::hip("programs/lanes.hip --cuda-device-only -c", &TARGETS.join(" ")).with(flags).path()).unwrap()
}

/// Plain, and compressed in versions 1 to 3. clang 22 writes only zstd in version 3 by default, so the
/// others are its bundle under the older headers of LLVM's documentation.
fn all_kinds() -> [Vec<u8>; 5] {
    let (plain, newest) = (compiled(""), compiled("--offload-compress"));
    assert!(newest.starts_with(b"CCOB\x03\0\x01\0"));
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(&plain).unwrap();
    let (zlib, zstd, hash) = (zlib.finish().unwrap(), &newest[32..], &newest[24..32]);
    let size = |bytes: usize| u32::try_from(bytes).unwrap().to_le_bytes();
    let second = |method: u8, stream: &[u8]| {
        [b"CCOB\x02\0", &[method, 0][..], &size(24 + stream.len()), &size(plain.len()), hash, stream].concat()
    };
    let first = [b"CCOB\x01\0\0\0", &size(plain.len())[..], hash, &zlib].concat();
    [plain.clone(), second(0, &zlib), second(1, zstd), newest.clone(), first]
}

fn listed_by_clang(bundle: &Path) -> Vec<String> {
    let mut bundler = Command::new("clang-offload-bundler-22");
    let ids = run(bundler.args(["--list", "--type=o", "--input"]).arg(bundle)).succeeded().stdout;
    sorted(ids.lines().filter_map(|id| Some(id.split_once("amdhsa--")?.1.to_owned())).collect())
}

fn sorted(mut targets: Vec<String>) -> Vec<String> {
    targets.sort();
    targets
}

fn every_version_and_compression_is_read() {
    let (dir, kinds) = (scratch_dir(), all_kinds());
    for kind in &kinds {
        fs::write(dir.path().join("bundle"), kind).unwrap();
        assert_eq!(listed_by_clang(&dir.path().join("bundle")), TARGETS);
    }
    let padded = kinds.join(&[0; 100][..]);
    assert_eq!(Vec::from_iter(bundle::targets(&padded).map(sorted)), [TARGETS; 5]);
}

/// Each has a bundle for every object that the corpus took from it.
fn real_libraries_are_read() {
    for name in ["bitsandbytes-rocm64", "bitsandbytes-rocm715", "jax-plugin-prng"] {
        let library = fs::read(corpus_file("containers", name)).unwrap();
        let bundles = bundle::targets(bundle::fat_binary(&library).unwrap());
        let with_gfx942 = bundles.filter(|targets| targets.iter().any(|target| target.starts_with("gfx942")));
        assert_eq!(with_gfx942.count(), corpus("gfx942", name).len(), "{name}");
    }
}

fn damage_is_harmless() {
    for kind in all_kinds() {
        assert_eq!(bundle::targets(&kind[..20]).count(), 0);
        for at in 0..300 {
            let mut damaged = kind.clone();
            damaged[at] ^= 0xff;
            assert!(bundle::targets(&damaged).count() <= 1 && bundle::targets(&kind[..at]).count() <= 1);
        }
    }
}
