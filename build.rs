//! Hashes everything that decides the translator's output, so that no cache entry outlives a change.

use std::path::{Path, PathBuf};
use std::{fs, io};

const INPUTS: [&str; 3] = ["Cargo.lock", "isa/src", "translate/src"];

fn main() -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
        hash(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=RJITSU_TRANSLATOR_HASH={}", hasher.finalize());
    Ok(())
}

fn hash(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    if path.is_dir() {
        let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<PathBuf>>>()?;
        children.sort();
        return children.iter().try_for_each(|child| hash(child, hasher));
    }
    hasher.update(path.as_os_str().as_encoded_bytes()).update(blake3::hash(&fs::read(path)?).as_bytes());
    Ok(())
}
