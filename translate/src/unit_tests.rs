//! Parts that already serve every processor, though no pair of those can be translated whole.

use std::{env, fs, path::PathBuf, process::Command};

use isa::{Processor, Target};

use crate::elf::{Descriptor, Object, Resources};
use crate::pair::{Pair, Sizes};
use crate::{Reason, find};

const TARGETS: &str = "gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1151 gfx1201 gfx1250";

#[test]
fn all_real_code_is_found_with_every_address_that_it_builds() {
    let corpus = PathBuf::from(env::var_os("RJITSU_DEV_DIR").expect("run the tests by scripts/test")).join("corpus");
    for name in TARGETS.split(' ') {
        let (mut fixes, mut faults) = (0, Vec::new());
        for file in fs::read_dir(corpus.join(name)).expect("the corpus must be fetched") {
            let path = file.unwrap().path();
            let bytes = fs::read(&path).unwrap();
            let object = Object::parse(&bytes).unwrap();
            let sizes = Sizes::new(Pair { guest: object.target, host: object.target });
            for function in find::find(&object, &sizes, 1).unwrap().functions {
                fixes += function.code.fixes.len();
                faults.extend(function.code.blocker.map(|blocker| format!("{}: {blocker:x?}", path.display())));
                assert!(!function.code.reads_code, "{} has no data in its code", path.display());
            }
        }
        assert!(faults.is_empty(), "{} functions, such as {}", faults.len(), faults[0]);
        assert!(fixes > 0, "no address was seen for {name}");
    }
}

/// What LLVM's assembler makes of a descriptor with 70 VGPRs and these directives.
fn assembled(name: &str, lanes: u32, directives: &str) -> Descriptor {
    let processor = Processor::by_name(name).unwrap();
    let split = if processor.has(isa::Feature::GFX90AInsts) { ".amdhsa_accum_offset 72" } else { "" };
    let source = format!(
        ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 70\n.amdhsa_next_free_sgpr 26\n{split}\n{directives}\n.end_amdhsa_kernel\n"
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.s"), format!("k: s_endpgm\n.rodata\n{source}")).unwrap();
    let arguments =
        format!("-triple=amdgcn-amd-amdhsa -mcpu={name} -mattr=+wavefrontsize{lanes} -filetype=obj k.s -o k.o");
    let status = Command::new("llvm-mc-22").args(arguments.split(' ')).current_dir(&folder).status();
    assert!(status.expect("llvm-mc-22 must be installed").success());
    let bytes = fs::read(folder.path().join("k.o")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let section = object::Object::section_by_name(&file, ".rodata").unwrap();
    Descriptor::new(object::ObjectSection::data(&section).unwrap().try_into().unwrap())
}

fn converted(guest: (&str, u32, &str), host: (&str, u32)) -> Result<Descriptor, Reason> {
    let [from, to] = [guest.0, host.0].map(|name| name.parse::<Target>().unwrap().processor);
    let needs = Resources { registers: crate::registers::Counts([26, 70, 0]), ..Resources::default() };
    assembled(guest.0, guest.1, guest.2).for_host(from, to.mode_with(host.1).unwrap(), &needs)
}

#[test]
fn descriptors_become_what_llvm_makes_for_the_host() {
    let cu_mode = ".amdhsa_workgroup_processor_mode 0";
    let prefetch = ".amdhsa_inst_pref_size 200";
    let cases = [
        (("gfx950", 64, ".amdhsa_tg_split 1"), ("gfx942", 64, ".amdhsa_tg_split 1")),
        (("gfx906", 64, ".amdhsa_float_denorm_mode_32 1"), ("gfx90a", 64, ".amdhsa_float_denorm_mode_32 1")),
        (("gfx942", 64, ""), ("gfx1100", 64, cu_mode)),
        (("gfx942", 64, ""), ("gfx1201", 64, cu_mode)),
        (("gfx1030", 64, ".amdhsa_shared_vgpr_count 2"), ("gfx1100", 64, ".amdhsa_shared_vgpr_count 2")),
        (("gfx1100", 32, ".amdhsa_inst_pref_size 9"), ("gfx1201", 32, "")),
        (("gfx1201", 32, prefetch), ("gfx1200", 32, prefetch)),
        (("gfx1201", 32, ""), ("gfx1030", 32, "")),
        (("gfx1201", 32, ""), ("gfx942", 64, "")),
        (("gfx1201", 32, ""), ("gfx1250", 32, "")),
    ];
    for (guest, (host, lanes, directives)) in cases {
        assert_eq!(converted(guest, (host, lanes)), Ok(assembled(host, lanes, directives)), "{guest:?} on {host}");
    }
}

#[test]
fn a_descriptor_that_the_host_cannot_honour_is_refused() {
    for (guest, host) in [
        (("gfx942", 64, ".amdhsa_tg_split 1"), ("gfx1100", 64)),
        (("gfx1030", 64, ".amdhsa_shared_vgpr_count 2"), ("gfx1201", 64)),
        (("gfx1250", 32, ".amdhsa_named_barrier_count 1"), ("gfx1201", 32)),
    ] {
        assert!(matches!(converted(guest, host), Err(Reason::Descriptor(_))), "{guest:?}");
    }
}
