//! Turns this crate's numbers into `static_assert`s, and compiles them against ROCr's headers.

use std::fmt::Write;
use std::mem::offset_of;
use std::path::Path;
use std::process::Command;

use rjitsu_hsa_sys::{AmdApi, CONSTANTS, CoreApi, LoaderApi, Packet};

const PRELUDE: &str = "
    #define AMD_INTERNAL_BUILD
    #include <hsa_api_trace.h>
    #include <hsa_ven_amd_loader.h>
    template <size_t...> struct Sizes {};
    template <class... T> Sizes<sizeof(T)...> sizes(hsa_status_t (*)(T...));
    using Packet = hsa_kernel_dispatch_packet_t;
    static_assert(offsetof(HsaApiTable, core_) == 16 && offsetof(HsaApiTable, amd_ext_) == 24);
";

#[test]
fn agrees_with_the_headers_of_rocr() {
    let mut source = String::from(PRELUDE);
    let mut assert = |claim: String| writeln!(source, "static_assert({claim});").unwrap();
    for (name, value) in CONSTANTS {
        assert(format!("HSA_{name} == {value}"));
    }
    for (table, suffix, slots) in [
        ("CoreApiTable", "_fn", CoreApi::SLOTS),
        ("AmdExtTable", "_fn", AmdApi::SLOTS),
        ("hsa_ven_amd_loader_1_03_pfn_t", "", LoaderApi::SLOTS),
    ] {
        for (name, offset, sizes) in slots {
            let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
            assert(format!("offsetof({table}, {name}{suffix}) == {offset}"));
            assert(format!("__is_same(decltype(sizes({table}::{name}{suffix})), Sizes<{sizes}>)"));
        }
    }
    assert(format!("sizeof(Packet) == {}", size_of::<Packet>()));
    for (field, offset) in [
        ("workgroup_size_x", offset_of!(Packet, workgroup_size)),
        ("grid_size_x", offset_of!(Packet, grid_size)),
        ("private_segment_size", offset_of!(Packet, private_segment_size)),
        ("group_segment_size", offset_of!(Packet, group_segment_size)),
        ("kernel_object", offset_of!(Packet, kernel_object)),
        ("kernarg_address", offset_of!(Packet, kernarg_address)),
        ("completion_signal", offset_of!(Packet, completion_signal)),
    ] {
        assert(format!("offsetof(Packet, {field}) == {offset}"));
    }

    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hsa_headers.cpp");
    std::fs::write(&file, source).unwrap();
    let dev_dir = std::env::var_os("RJITSU_DEV_DIR").expect("RJITSU_DEV_DIR is not set: use scripts/test");
    let headers = Path::new(&dev_dir).join("rocm/usr/include/hsa");
    let clang = Command::new("clang++-22").arg("-fsyntax-only").arg("-I").arg(headers).arg(file).output().unwrap();
    assert!(clang.status.success(), "{}", String::from_utf8_lossy(&clang.stderr));
}
