//! The GPUs: what each really is, and what the program is told that it is.

use std::ffi::{CStr, CString, c_void};

use hsa::{Agent, CoreApi, Isa, IsaCallback, Status};
use isa::Target;
use tracing::{error, info, warn};
use translate::Pair;

use super::queues::{Wrapping, may_rewrite_packets};
use super::{check, hook};
use crate::carried::Carried;
use crate::text::Inert;
use crate::{guest, settings};

pub struct Gpu {
    pub agent: Agent,
    pub host: Target,
    /// The device that we present instead, with ROCr's own handle for its ISA.
    guest: Option<(Target, Isa)>,
    pub wrapping: Wrapping,
}

/// Finds the GPUs that we know, and chooses a guest for each.
pub fn survey(rocr: &CoreApi, can_wrap: bool) -> Vec<Gpu> {
    let mut agents = Vec::<Agent>::new();
    // SAFETY: the callback's data is the vector that it expects.
    unsafe { (rocr.hsa_iterate_agents)(Some(push::<Agent>), (&raw mut agents).cast()) };
    let hosts: Vec<_> = agents.into_iter().filter_map(|agent| Some((agent, real_target(rocr, agent)?))).collect();
    let carried = if hosts.is_empty() { Carried::default() } else { Carried::by_this_process() };
    let gpu = |(agent, host)| {
        let device = device_to_present(rocr, &carried, host);
        let guest = isa_handle(rocr, device).filter(|_| device != host).map(|isa| (device, isa));
        // HIP loads only code for the device that it sees. Any other client may yet load anything.
        let unforeseeable = settings::get().guest.is_some() || (carried.code.is_empty() && !carried.uses_hip);
        let wanted = unforeseeable || may_rewrite_packets(device, host);
        Gpu { agent, host, guest, wrapping: Wrapping::new(can_wrap, wanted) }
    };
    hosts.into_iter().map(gpu).collect()
}

fn device_to_present(rocr: &CoreApi, carried: &Carried, host: Target) -> Target {
    let nameable = |device| isa_handle(rocr, device).is_some();
    let requested = settings::get().guest.and_then(|wanted| {
        guest::requested(wanted, host, nameable).inspect_err(|why| error!("ignoring RJITSU_GUEST={wanted}: {why}")).ok()
    });
    let device = requested.unwrap_or_else(|| guest::choose(&carried.code, host, nameable));
    if device != host {
        info!("presenting this {host} as {device}");
        if std::env::var_os("HSA_OVERRIDE_GFX_VERSION").is_some() {
            warn!(
                "HSA_OVERRIDE_GFX_VERSION hides the real GPU, so code is translated for {}; unset it",
                host.processor
            );
        }
    }
    for code in carried.code.iter().filter(|code| !code.serves(device)) {
        let (file, targets) = (Inert(code.file.display()), Inert(code.targets.join(", ")));
        let gap = code.known_targets().find_map(|target| Pair::new(target, host).err());
        let reason = gap.map_or_else(|| format!("the program sees a {device}"), |gap| gap.to_string());
        warn!("{file} has kernels only for {targets}, and launching them will fail\n  reason: {reason}");
    }
    device
}

/// A callback for ROCr's iterators, whose data is a `Vec<T>`.
unsafe extern "C" fn push<T>(item: T, items: *mut c_void) -> Status {
    // SAFETY: callers pass their own vector.
    unsafe { (*items.cast::<Vec<T>>()).push(item) };
    hsa::STATUS_SUCCESS
}

/// None for a CPU, or a GPU that we do not know.
fn real_target(rocr: &CoreApi, agent: Agent) -> Option<Target> {
    let (mut isas, mut length) = (Vec::<Isa>::new(), 0u32);
    // SAFETY: each output has the type and the size that HSA gives its attribute.
    unsafe {
        check((rocr.hsa_agent_iterate_isas)(agent, Some(push::<Isa>), (&raw mut isas).cast())).ok()?;
        // Any further ISAs are generic ones.
        let isa = *isas.first()?;
        check((rocr.hsa_isa_get_info_alt)(isa, hsa::ISA_INFO_NAME_LENGTH, (&raw mut length).cast())).ok()?;
        let mut name = vec![0u8; length as usize + 1];
        check((rocr.hsa_isa_get_info_alt)(isa, hsa::ISA_INFO_NAME, name.as_mut_ptr().cast())).ok()?;
        let name = CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy();
        name.parse().inspect_err(|why| warn!("leaving a GPU alone: {why}")).ok()
    }
}

/// ROCr has a handle for every ISA that it knows, so it can answer all queries about the guest's itself.
fn isa_handle(rocr: &CoreApi, device: Target) -> Option<Isa> {
    let name = CString::new(format!("amdgcn-amd-amdhsa--{device}")).ok()?;
    let mut isa = Isa::default();
    // SAFETY: the name is terminated, and the output is a handle.
    check(unsafe { (rocr.hsa_isa_from_name)(name.as_ptr(), &mut isa) }).ok().map(|()| isa)
}

pub unsafe extern "C" fn iterate_isas(agent: Agent, callback: Option<IsaCallback>, data: *mut c_void) -> Status {
    // SAFETY: the caller's arguments go to its own callback, or on to ROCr.
    hook(|runtime| unsafe {
        check(match (runtime.gpu(agent).and_then(|gpu| gpu.guest), callback) {
            (Some((_, isa)), Some(callback)) => callback(isa, data),
            _ => (runtime.rocr.hsa_agent_iterate_isas)(agent, callback, data),
        })
    })
}

pub unsafe extern "C" fn get_info(agent: Agent, attribute: u32, value: *mut c_void) -> Status {
    // SAFETY: ROCr has just written this attribute to `value`, so it has room for our answer.
    hook(|runtime| unsafe {
        check((runtime.rocr.hsa_agent_get_info)(agent, attribute, value))?;
        let Some((guest, isa)) = runtime.gpu(agent).and_then(|gpu| gpu.guest) else { return Ok(()) };
        match attribute {
            hsa::AGENT_INFO_NAME => {
                let mut name = [0u8; 64];
                name[..guest.processor.name.len()].copy_from_slice(guest.processor.name.as_bytes());
                value.cast::<[u8; 64]>().write(name);
            }
            hsa::AGENT_INFO_WAVEFRONT_SIZE => value.cast::<u32>().write_unaligned(guest.processor.mode().lanes()),
            hsa::AGENT_INFO_ISA => value.cast::<Isa>().write_unaligned(isa),
            _ => {}
        }
        Ok(())
    })
}
