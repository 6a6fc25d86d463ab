//! The checker is silent on what compilers made of real programs, but for faults that are known and explained.

use std::{collections::BTreeMap, env, fs, path::PathBuf};

use isa::{Encoding, Name};
use object::{Object, ObjectSymbol, SymbolKind};
use rjitsu_verify::{Finding, Rule, Rules, check};

use crate::is_long_run;

/// How many objects of each target the usual run takes.
const SAMPLE: usize = 12;

/// The beginning of a path in the corpus, a rule, and what such findings look like. `docs/verify.md` explains each.
type Exception = (&'static [&'static str], Rule, fn(&Finding) -> bool);

const EXCEPTIONS: [Exception; 8] = [
    (&["gfx90a/ggml"], Rule::MfmaResult, skips_code),
    (&["gfx90a/ggml"], Rule::DotResult, |found| either(found).any(|inst| inst.name() == Name::V_DOT2_F32_F16)),
    (&["gfx1010/ggml", "gfx1010/rocblas"], Rule::LdsBranchMemory, |found| {
        either(found).any(|inst| inst.encoding() == Encoding::Flat)
    }),
    (&["gfx1010/jax-pjrt"], Rule::LdsBranchMemory, is_wide_global),
    (&["gfx1010/jax-pjrt"], Rule::MemoryToScalarWrite, is_wide_global),
    (&["gfx1100/ggml", "gfx1100/rocblas"], Rule::MissingWait, |found| {
        found.cause.and_then(|cause| cause.inst).is_some_and(|load| load.name().as_str().contains("d16"))
    }),
    (&["gfx1201/bitsandbytes-rocm64"], Rule::MissingWait, |found| {
        either(found).all(|inst| inst.name().as_str().starts_with("global_load"))
    }),
    (&["gfx1250/triton-gemm-mxfp4"], Rule::WmmaToValu, |found| {
        either(found).any(|inst| inst.to_string().matches("MATRIX_FMT_FP4").count() == 2)
    }),
];

fn either(finding: &Finding) -> impl Iterator<Item = isa::Inst> {
    [finding.cause, finding.at].into_iter().filter_map(|site| site?.inst)
}

/// The instructions lie further apart in the file than the gap between them can hold, so the path takes a branch.
fn skips_code(finding: &Finding) -> bool {
    let rjitsu_verify::Detail::Gap { found, .. } = finding.detail else { return false };
    finding.at.unwrap().address.wrapping_sub(finding.cause.unwrap().address) > 8 * (u64::from(found) + 1)
}

fn is_wide_global(finding: &Finding) -> bool {
    either(finding).any(|inst| matches!(inst.name(), Name::GLOBAL_LOAD_DWORDX4 | Name::GLOBAL_STORE_DWORDX4))
}

pub fn folder() -> PathBuf {
    PathBuf::from(env::var_os("RJITSU_DEV_DIR").expect("run the tests by scripts/test")).join("corpus")
}

/// The rest is assembly, by hand or from a generator.
fn is_compiled(name: &str) -> bool {
    let is_assembly = ["aiter", "hipblaslt", "rocblas-Tensile"].iter().any(|producer| name.starts_with(producer));
    !is_assembly || name.starts_with("aiter-triton") || name.contains("fallback")
}

fn names(folder: PathBuf) -> Vec<String> {
    let entries = fs::read_dir(folder).expect("the corpus must be fetched");
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The size of all functions, by their symbols.
fn function_bytes(bytes: &[u8]) -> u64 {
    let file = object::File::parse(bytes).unwrap();
    let functions = file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.kind() == SymbolKind::Text);
    let sizes = functions.map(|symbol| (symbol.address(), symbol.size())).filter(|&(_, size)| size > 0);
    BTreeMap::from_iter(sizes).values().sum()
}

#[test]
fn compiled_code_of_the_corpus_passes() {
    let (mut objects, mut reached, mut total) = (0, 0, 0);
    let (mut excused, mut unexplained) = (BTreeMap::<_, usize>::new(), Vec::new());
    for target in names(folder()).iter().filter(|name| name.starts_with("gfx")) {
        let mut names: Vec<_> = names(folder().join(target)).into_iter().filter(|name| is_compiled(name)).collect();
        if !is_long_run() {
            fastrand::Rng::with_seed(1).shuffle(&mut names);
            names.truncate(SAMPLE);
        }
        for path in names.iter().map(|name| format!("{target}/{name}")) {
            let bytes = fs::read(folder().join(&path)).unwrap();
            let report = check(&bytes, Rules::Llvm).unwrap_or_else(|error| panic!("{path}: {error}"));
            let size = function_bytes(&bytes);
            (objects, reached, total) = (objects + 1, reached + report.code_bytes.min(size), total + size);
            for finding in report.findings {
                let excuses = |(paths, rule, fits): &&Exception| {
                    paths.iter().any(|start| path.starts_with(start)) && finding.rule == *rule && fits(&finding)
                };
                match EXCEPTIONS.iter().find(excuses) {
                    Some((paths, rule, _)) => *excused.entry((paths, rule.name())).or_default() += 1,
                    None => unexplained.push(format!("{path}: {finding}")),
                }
            }
        }
    }
    println!("{objects} objects; {reached} of {total} bytes of functions reached; excused: {excused:?}");
    assert!(unexplained.is_empty(), "{} findings, such as\n{}", unexplained.len(), unexplained[0]);
    // Silence means nothing unless the code was found.
    assert!(objects > 50 && 100 * reached >= 99 * total);
}
