//! The sysfs tree from which ROCr learns what GPUs there are.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use crate::gpu::{COMPUTE_UNITS, Gpu, WAVES_PER_UNIT};

pub(super) const VRAM_BYTES: u64 = 16 << 30;
pub(super) const FIRST_RENDER_MINOR: usize = 128;

/// The real paths that we answer for, each with its place in our tree.
pub(super) const REDIRECTED: [(&str, &str); 3] = [
    ("/sys/devices/virtual/kfd/kfd/topology", "topology"),
    ("/sys/class/kfd/kfd/topology", "topology"),
    ("/sys/module/amdgpu/initstate", "initstate"),
];

pub(super) fn gpu_id(index: usize) -> u32 {
    1000 + index as u32
}

/// Writes the tree and returns its root.
///
/// The root is named after the contents and shared by all of this user's processes, so that one that aborts, as
/// programs do after a GPU fault, leaves nothing of its own behind.
pub(super) fn publish(gpus: &[Gpu]) -> io::Result<PathBuf> {
    let files = files(gpus);
    let mut hasher = DefaultHasher::new();
    files.hash(&mut hasher);
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    let home = std::env::temp_dir().join(format!("rjitsu-sim-{user}"));
    let describe = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", home.display()));
    DirBuilder::new().recursive(true).mode(0o700).create(&home).map_err(describe)?;
    if fs::symlink_metadata(&home)?.uid() != user {
        return Err(describe(io::Error::other("it belongs to another user; set TMPDIR")));
    }

    let root = home.join(format!("{:016x}", hasher.finish()));
    for (name, text) in files {
        let path = root.join(name);
        if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            fs::create_dir_all(path.parent().unwrap_or(&root)).map_err(describe)?;
            let mut file = tempfile::NamedTempFile::new_in(&home).map_err(describe)?;
            file.write_all(text.as_bytes())?;
            file.persist(path)?;
        }
    }
    Ok(root)
}

fn files(gpus: &[Gpu]) -> Vec<(String, String)> {
    let mut files = vec![
        ("initstate".into(), "live\n".into()),
        ("topology/generation_id".into(), "1\n".into()),
        ("topology/system_properties".into(), "platform_oem 0\n".into()),
    ];
    for node in 0..=gpus.len() {
        let id = node.checked_sub(1).map_or(0, gpu_id);
        files.push((format!("topology/nodes/{node}/gpu_id"), format!("{id}\n")));
    }
    let mut properties = |node: usize, part: &str, values: &[(&str, u64)]| {
        let text = values.iter().map(|(name, value)| format!("{name} {value}\n")).collect();
        files.push((format!("topology/nodes/{node}/{part}properties"), text));
    };
    let link = |from: usize, to: usize| {
        [("type", 2), ("node_from", from as u64), ("node_to", to as u64), ("weight", 20), ("flags", 1)]
    };

    let cores = std::thread::available_parallelism().map_or(1, |count| count.get() as u64);
    properties(0, "", &[("cpu_cores_count", cores), ("mem_banks_count", 1), ("io_links_count", gpus.len() as u64)]);
    properties(0, "mem_banks/0/", &[("heap_type", 0), ("size_in_bytes", system_memory())]);
    for (index, gpu) in gpus.iter().enumerate() {
        let node = index + 1;
        properties(0, &format!("io_links/{index}/"), &link(0, node));
        properties(node, "io_links/0/", &link(node, 0));
        properties(node, "", &gpu_properties(gpu, index));
        // Heap type 1 is VRAM that the CPU can reach in full.
        let bank = [("heap_type", 1), ("size_in_bytes", VRAM_BYTES), ("width", 256), ("mem_clk_max", 1000)];
        properties(node, "mem_banks/0/", &bank);
        for (level, kib) in [(1, 32), (2, 4096)] {
            let first = ("processor_id_low", first_simd(index));
            let cache = [first, ("level", level), ("size", kib), ("cache_line_size", 128), ("type", 9)];
            properties(node, &format!("caches/{}/", level - 1), &cache);
        }
    }
    files
}

fn gpu_properties(gpu: &Gpu, index: usize) -> Vec<(&'static str, u64)> {
    const DOORBELL_TYPE_2: u64 = 2 << 12;
    const DEBUG_FIRMWARE: u64 = 1 << 29;
    let (major, minor, step) = gpu.stand_in().processor.version().unwrap_or_default();
    let rdna = gpu.generation() > 9;
    let simds = if rdna { 2 } else { 4 };
    let units = COMPUTE_UNITS as u64;
    let capability = DOORBELL_TYPE_2
        | DEBUG_FIRMWARE
        | u64::from(gpu.revision()) << 22
        | u64::from(gpu.stand_in().has_sram_ecc()) << 26;
    vec![
        ("gfx_target_version", u64::from(major * 10000 + minor * 100 + step)),
        ("capability", capability),
        ("simd_per_cu", simds),
        ("simd_count", simds * units),
        ("simd_id_base", first_simd(index)),
        ("wave_front_size", if rdna { 32 } else { 64 }),
        ("max_waves_per_simd", WAVES_PER_UNIT as u64 / simds),
        ("array_count", 1),
        ("simd_arrays_per_engine", 1),
        ("cu_per_simd_array", units),
        ("max_slots_scratch_cu", WAVES_PER_UNIT as u64),
        ("lds_size_in_kb", u64::from(gpu.processor.lds_limit() / 1024)),
        ("num_xcc", 1),
        ("num_gws", 64),
        ("num_cp_queues", 8),
        // We refuse SDMA queues, so ROCr copies with shaders. With no engines declared it would divide by zero.
        ("num_sdma_engines", 2),
        ("vendor_id", 0x1002),
        // A device id that ROCr knows would override the target version.
        ("device_id", 0xffff),
        ("location_id", 0x300 + 0x100 * index as u64),
        ("drm_render_minor", (FIRST_RENDER_MINOR + index) as u64),
        ("max_engine_clk_fcompute", 1000),
        // Later firmware would promise asynchronous scratch reclaim.
        ("fw_version", 1),
        ("mem_banks_count", 1),
        ("caches_count", 2),
        ("io_links_count", 1),
    ]
}

fn first_simd(index: usize) -> u64 {
    4096 * (index as u64 + 1)
}

fn system_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}
