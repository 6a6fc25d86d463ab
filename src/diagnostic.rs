//! Words for what the translator reports, the same from the library and from the command.

use translate::{Kernel, Refusal, Report, Status};

use crate::text::{Inert, count, demangled};

pub const SET_GUEST: &str =
    "a queue is older than this code, so launches cannot be adjusted; setting RJITSU_GUEST avoids that";
pub const USE_TOOLS_LIB: &str =
    "ROCr did not load rjitsu as a tool, so launches cannot be adjusted; name it in HSA_TOOLS_LIB";

/// "gfx950 code for gfx942: 12 kernels, 1 refused: `a`, `b`, `c`, ..."
pub fn summary(report: &Report) -> String {
    const NAMED: usize = 3;
    let kernels = &report.kernels;
    let mut text =
        format!("{} code for {}: {}", report.guest.processor, report.host.processor, count(kernels.len(), "kernel"));
    if let refused @ 1.. = report.count(Status::Refused) {
        text += &format!(", {refused} refused");
    }
    for (index, kernel) in kernels.iter().take(NAMED).enumerate() {
        text += &format!("{} `{:.60}`", if index == 0 { ":" } else { "," }, demangled(&kernel.name).to_string());
    }
    text + if kernels.len() > NAMED { ", ..." } else { "" }
}

/// What was refused, where and why. None if the kernel was not refused.
pub fn refused_kernel(report: &Report, kernel: &Kernel) -> Option<String> {
    Some(refusal(report, "kernel", &kernel.name, kernel.refusal.as_ref()?))
}

pub fn refused_kernels(report: &Report) -> impl Iterator<Item = String> {
    report.kernels.iter().filter_map(|kernel| refused_kernel(report, kernel))
}

/// The refused functions that another code object could call.
pub fn refused_functions(report: &Report) -> impl Iterator<Item = String> {
    report.refused_functions.iter().map(|(name, why)| refusal(report, "function", name, why))
}

fn refusal(report: &Report, kind: &str, symbol: &str, why: &Refusal) -> String {
    let (name, guest, host) = (demangled(symbol), report.guest.processor, report.host.processor);
    let place = why.place.as_ref().map(|place| format!("\n  at {}", Inert(place))).unwrap_or_default();
    format!("cannot translate {kind} `{name}` from {guest} to {host}{place}\n  reason: {}", Inert(&why.reason))
}
