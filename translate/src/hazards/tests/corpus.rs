//! Real kernels, stripped of their padding and padded by us, are as safe to the static checker as they were.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::PathBuf;

use isa::{Flags, Inst, Processor, Setting};
use object::read::elf::ElfFile64;
use object::{Endianness, Object as _, ObjectSection as _, ObjectSymbol as _};

use super::{as_padding, assemble, body_of, decode, is_long_run, isas, llvm};
use crate::hazards::{self, Conditions};
use crate::meaning::{self, Flow};
use crate::pair::Isas;
use crate::{body::Body, layout};

/// Made by compilers. The first three are fetched for every test run.
const PACKAGES: [&str; 6] = ["bitsandbytes", "jax-p", "triton", "ggml", "rocrand", "rocblas-lib"];

struct Kernel {
    code: Vec<Inst>,
    descriptor: Vec<u8>,
}

fn symbol_bytes<'a>(file: &ElfFile64<'a, Endianness>, symbol: &impl object::ObjectSymbol<'a>) -> &'a [u8] {
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    section.data_range(symbol.address(), symbol.size()).unwrap().unwrap()
}

/// Some kernels of each object. They are to be linked alone, so they may not name an address, or have two entries.
fn kernels(isas: &Isas) -> Vec<Kernel> {
    let host = isas.host.processor();
    let folder = std::env::var_os("RJITSU_DEV_DIR").expect("source scripts/env.sh first");
    let files =
        std::fs::read_dir(PathBuf::from(folder).join("corpus").join(host.name)).expect("run scripts/fetch-corpus");
    let mut paths: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    let (packages, each) = if is_long_run() { (&PACKAGES[..], 40) } else { (&PACKAGES[..3], 4) };
    paths.retain(|path| packages.iter().any(|name| path.file_name().unwrap().to_string_lossy().starts_with(name)));
    paths.sort();

    let mut kernels = Vec::new();
    for path in paths {
        let bytes = std::fs::read(path).unwrap();
        let file = ElfFile64::<Endianness>::parse(&*bytes).unwrap();
        let symbols: BTreeMap<_, _> = file.symbols().map(|symbol| (symbol.name().unwrap(), symbol)).collect();
        let pairs = symbols.iter().filter_map(|(name, kd)| Some((symbols.get(name.strip_suffix(".kd")?)?, kd)));
        let mut pairs: Vec<_> = pairs.filter(|(code, _)| code.size() > 256).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut pairs);
        let all = pairs.into_iter().filter_map(|(code, descriptor)| {
            let descriptor = symbol_bytes(&file, descriptor).to_vec();
            let (preloads, is_wave32) = (descriptor[58] != 0, descriptor[57] & 4 != 0);
            (!preloads && is_wave32 == (isas.host.lanes() == 32)).then_some(())?;
            let code = decode(isas, symbol_bytes(&file, code));
            let names_address = code.iter().any(|inst| Flow::of(meaning::op(inst.form())) == Flow::GetPc);
            (!names_address).then_some(Kernel { code, descriptor })
        });
        kernels.extend(all.take(each));
    }
    kernels
}

/// What the static checker finds, by rule, once `change` has made a body of each kernel.
fn findings(isas: &Isas, kernels: &[Kernel], change: impl Fn(&[Inst]) -> Body) -> BTreeMap<String, Vec<String>> {
    let list = |bytes: &[u8]| {
        let words = bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()).to_string());
        words.collect::<Vec<_>>().join(",")
    };
    let mut source = String::new();
    for (n, Kernel { code, descriptor }) in kernels.iter().enumerate() {
        let Ok(layout::Code { bytes: Some(code), .. }) = layout::lay_out(&change(code), 0, isas) else { panic!() };
        let (before, after) = (list(&descriptor[..16]), list(&descriptor[24..]));
        writeln!(source, ".text\n.p2align 8\n.type k{n},@function\nk{n}: .long {}\n.size k{n},.-k{n}", list(&code))
            .unwrap();
        writeln!(source, ".rodata\n.p2align 6\n.globl k{n}.kd\n.type k{n}.kd,@object\n.size k{n}.kd,64").unwrap();
        writeln!(source, "k{n}.kd: .long {before}\n.quad k{n}@rel64+16\n.long {after}").unwrap();
    }
    let image = llvm("ld.lld-22", &["-shared"], &assemble(isas.host, &source));
    let report = verify::check(&image, verify::Rules::Strict).unwrap();
    assert_eq!(report.kernels, kernels.len());
    let mut by_rule = BTreeMap::<_, Vec<_>>::new();
    // An offset is chosen by layout, after this pass.
    let findings = report.findings.iter().filter(|one| one.rule != verify::Rule::BranchOffset);
    findings.for_each(|one| by_rule.entry(format!("{:?}", one.rule)).or_default().push(one.to_string()));
    by_rule
}

#[test]
fn stripped_kernels_are_made_safe_again() {
    for host in "gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1151 gfx1201 gfx1250".split(' ') {
        let isas = &isas(host);
        let kernels = &kernels(isas);
        // A wait for stores is also part of a fence, which this pass knows nothing of.
        let strip = |code: &[Inst]| {
            body_of(code, |_, inst| as_padding(inst).is_none_or(|cure| cure.store_wait).then_some(true))
        };
        let repad = |code: &[Inst]| {
            let mut body = strip(code);
            let has_matrix_code = code.iter().any(|inst| inst.flags().contains(Flags::MATRIX));
            let xnack = isa::Target::any(Processor::by_name(host).unwrap()).xnack == Setting::Any;
            hazards::insert(&mut body, isas, Conditions { check_guest_code: false, has_matrix_code, xnack });
            body
        };
        let original = findings(isas, kernels, |code| body_of(code, |_, _| Some(false)));
        let (stripped, repadded) = (findings(isas, kernels, strip), findings(isas, kernels, repad));

        // Linked like this, kernels break rules that have nothing to do with padding, such as that on metadata.
        let before = |rule: &String| original.get(rule).map_or(0, Vec::len);
        let hazards: BTreeMap<_, _> = stripped.iter().filter(|(rule, all)| all.len() > before(rule)).collect();
        let exposed: usize = hazards.iter().map(|(rule, all)| all.len() - before(rule)).sum();
        let padding = |body: Body| body.items.iter().filter(|item| as_padding(&item.inst).is_some()).count();
        let theirs: usize = kernels.iter().map(|kernel| kernel.code.iter().filter_map(as_padding).count()).sum();
        let ours: usize = kernels.iter().map(|kernel| padding(repad(&kernel.code))).sum();
        println!("{host}: {} kernels, {exposed} hazards exposed, padding {theirs} before, {ours} after", kernels.len());
        println!("  other findings: {:?}", Vec::from_iter(repadded.iter().map(|(rule, all)| (rule, all.len()))));

        // Compilers have next to nothing to pad for on these two.
        assert!(kernels.len() >= 10 && (exposed > 0 || ["gfx1030", "gfx1151"].contains(&host)), "{host} shows nothing");
        for (rule, all) in &repadded {
            assert!(!hazards.contains_key(rule) && all.len() <= before(rule), "{host}: {} like {}", all.len(), all[0]);
        }
    }
}
