//! Real code objects.

use std::{env, fs, path::PathBuf};

use rjitsu_translate::{Options, Reason, Status, translate};

use crate::judge;

/// CI has the packages that are pinned; a long run takes all that has been fetched.
pub fn objects(target: &str) -> impl Iterator<Item = (String, Vec<u8>)> {
    let folder = PathBuf::from(env::var_os("RJITSU_DEV_DIR").expect("run the tests by scripts/test"));
    let files =
        fs::read_dir(folder.join("corpus").join(target)).expect("the corpus must be fetched").map(Result::unwrap);
    let named = files.map(|file| (file.file_name().into_string().unwrap(), file.path()));
    let wanted = |name: &str| {
        judge::is_long_run()
            || ["bitsandbytes", "jax", "triton", "aiter-mla", "aiter-pa"].iter().any(|prefix| name.starts_with(prefix))
    };
    named.filter(move |(name, _)| wanted(name)).map(|(name, path)| (name, fs::read(path).unwrap()))
}

#[test]
fn real_kernels_are_refused_only_for_what_the_host_lacks() {
    for (guest, host) in [("gfx950", "gfx942"), ("gfx942", "gfx950")] {
        let mut translated = 0;
        for (name, input) in objects(guest) {
            let output = judge::translate(&input, host);
            translated += output.report.count(Status::Translated);
            for refusal in output.report.kernels.iter().filter_map(|kernel| kernel.refusal.as_ref()) {
                assert!(
                    matches!(refusal.reason, Reason::NoRule | Reason::Fp8Format | Reason::Lds { .. }),
                    "{name}: {refusal}"
                );
            }
            let parallel = translate(&input, &Options { jobs: 3, ..Options::new(host.parse().unwrap()) }).unwrap();
            assert!(parallel.image == output.image, "{name} depends on the number of threads");
        }
        assert!(translated > 0);
    }
}
