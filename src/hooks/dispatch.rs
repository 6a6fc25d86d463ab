//! Corrects a dispatch packet, which the program filled in for the guest's kernel, for the host's.

use std::sync::Arc;

use hsa::{Packet, Status};
use tracing::debug;

use super::kernels::Kernels;
use crate::diagnostic;
use crate::text::demangled;

/// Why a launch must not reach the GPU.
pub struct Failure {
    pub status: Status,
    pub message: String,
    /// The packets before it, which still run.
    pub earlier: Vec<Packet>,
}

/// What a kernel needs at each of its launches.
#[derive(Clone, Copy, Default)]
enum Plan {
    #[default]
    Native,
    Translated {
        added_private: u32,
    },
    Refused,
}

#[derive(Clone, Copy, Default)]
struct Memo {
    kernel_object: u64,
    generation: u64,
    plan: Plan,
}

const MEMO_BITS: u32 = 9;

/// Each queue has its own, so that a kernel launched before takes no shared lock and no allocation.
pub struct Rewriter {
    kernels: Arc<Kernels>,
    lds_limit: u32,
    memos: Box<[Memo; 1 << MEMO_BITS]>,
    /// The last batch that had to change. Its room is used again.
    changed: Vec<Packet>,
}

impl Rewriter {
    pub fn new(kernels: Arc<Kernels>, lds_limit: u32) -> Self {
        Self { kernels, lds_limit, memos: Box::new([Memo::default(); _]), changed: Vec::new() }
    }

    /// The packets to submit in place of `packets`.
    pub fn rewrite<'a>(&'a mut self, packets: &'a [Packet]) -> Result<&'a [Packet], Failure> {
        self.changed.clear();
        for (index, packet) in packets.iter().enumerate().filter(|(_, packet)| packet.is_dispatch()) {
            let added_private = match self.plan(packet.kernel_object) {
                Plan::Native => 0,
                Plan::Translated { added_private } if packet.group_segment_size <= self.lds_limit => added_private,
                Plan::Translated { .. } | Plan::Refused => {
                    return Err(self.failure(packet, &self.latest(packets)[..index]));
                }
            };
            if added_private > 0 {
                if self.changed.is_empty() {
                    self.changed.extend_from_slice(packets);
                }
                // Added, not replaced: the program's figure may include a dynamic stack. ROCr refuses
                // a size that saturates.
                self.changed[index].private_segment_size = packet.private_segment_size.saturating_add(added_private);
            }
        }
        Ok(self.latest(packets))
    }

    fn latest<'a>(&'a self, packets: &'a [Packet]) -> &'a [Packet] {
        if self.changed.is_empty() { packets } else { &self.changed }
    }

    fn plan(&mut self, kernel_object: u64) -> Plan {
        let generation = self.kernels.generation();
        let memo = &mut self.memos[(kernel_object.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - MEMO_BITS)) as usize];
        if (memo.kernel_object, memo.generation) != (kernel_object, generation) {
            *memo = Memo { kernel_object, generation, plan: look_up(&self.kernels, kernel_object) };
        }
        memo.plan
    }

    #[cold]
    fn failure(&self, packet: &Packet, earlier: &[Packet]) -> Failure {
        let earlier = earlier.to_vec();
        let Some(kernel) = self.kernels.at(packet.kernel_object) else {
            return Failure {
                status: hsa::STATUS_ERROR_EXCEPTION,
                message: "a kernel was unloaded during its launch".into(),
                earlier,
            };
        };
        let (status, problem) = match diagnostic::refused_kernel(kernel.report(), &kernel) {
            Some(refusal) => (hsa::STATUS_ERROR_EXCEPTION, refusal),
            None => {
                let (name, asked, limit) = (demangled(&kernel.name), packet.group_segment_size, self.lds_limit);
                let reason = format!("this launch asks for {asked} bytes of LDS, and the GPU has {limit}");
                (hsa::STATUS_ERROR_INVALID_ALLOCATION, format!("cannot launch kernel `{name}`\n  reason: {reason}"))
            }
        };
        let host = kernel.report().host.processor;
        let message = format!(
            "{problem}\n  effect: this launch fails, and its queue stops\n  help: rebuild with --offload-arch={host}"
        );
        Failure { status, message, earlier }
    }
}

#[cold]
fn look_up(kernels: &Kernels, kernel_object: u64) -> Plan {
    let Some(kernel) = kernels.at(kernel_object) else { return Plan::Native };
    if kernel.refusal.is_some() {
        return Plan::Refused;
    }
    let (name, added_private) = (demangled(&kernel.name), kernel.added_private);
    debug!(
        "launching `{name}`, {} from {}, with {added_private} bytes of scratch added",
        kernel.status,
        kernel.report().guest.processor
    );
    Plan::Translated { added_private }
}
