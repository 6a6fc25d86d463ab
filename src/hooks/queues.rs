//! Wraps queues in ROCr's intercept queues, which show us each packet before the GPU can see it.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dashmap::DashMap;
use hsa::{Agent, AmdApi, CoreApi, Packet, PacketWriter, Queue, QueueErrorCallback, Signal, Status};
use isa::{Processor, Target};
use parking_lot::Mutex;
use tracing::{Level, debug};
use translate::Pair;

use super::dispatch::{Failure, Rewriter};
use super::{Outcome, check, contain, hook};
use crate::log;

/// Whether a GPU's queues are wrapped. A queue is often older than the code that it runs, so once one
/// has gone unwrapped, no code that needs its packets rewritten may be loaded.
pub struct Wrapping(Mutex<Policy>);

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Undecided,
    Always,
    Never,
}

impl Wrapping {
    pub fn new(possible: bool, wanted: bool) -> Self {
        Self(Mutex::new(match (possible, wanted) {
            (false, _) => Policy::Never,
            (true, true) => Policy::Always,
            (true, false) => Policy::Undecided,
        }))
    }

    /// Called before `guest` code is loaded. Returns whether every launch of it will pass through us.
    pub fn prepare_for(&self, guest: Target, host: Target) -> bool {
        self.decide(if may_rewrite_packets(guest, host) { Policy::Always } else { Policy::Undecided })
    }

    fn decide(&self, preference: Policy) -> bool {
        let mut policy = self.0.lock();
        if *policy == Policy::Undecided {
            *policy = preference;
        }
        *policy == Policy::Always
    }
}

pub fn may_rewrite_packets(guest: Target, host: Target) -> bool {
    Pair::new(guest, host).is_ok_and(|pair| pair.may_rewrite_packets())
}

/// The wrapped queues, by address.
pub type Queues = DashMap<usize, Arc<Wrapped>>;

pub struct Wrapped {
    rocr: CoreApi,
    amd: AmdApi,
    /// None once a launch has failed. ROCr runs one handler at a time, so nobody waits for this lock.
    rewriter: Mutex<Option<Rewriter>>,
    owner: Owner,
    destroyed: AtomicBool,
}

/// How to tell the program that its queue has failed.
struct Owner {
    queue: *mut Queue,
    callback: Option<QueueErrorCallback>,
    data: *mut c_void,
}

// SAFETY: we never look through the pointers, and HSA may call the callback on any thread.
unsafe impl Send for Owner {}
// SAFETY: as above.
unsafe impl Sync for Owner {}

type Create =
    unsafe extern "C" fn(Agent, u32, u32, Option<QueueErrorCallback>, *mut c_void, u32, u32, *mut *mut Queue) -> Status;

pub unsafe extern "C" fn create(
    agent: Agent,
    size: u32,
    kind: u32,
    callback: Option<QueueErrorCallback>,
    data: *mut c_void,
    private_size: u32,
    group_size: u32,
    queue: *mut *mut Queue,
) -> Status {
    // SAFETY: the caller's own arguments. The handler's data stays in `queues` until the queue is gone.
    hook(|runtime| unsafe {
        let create =
            |with: Create, kind| check(with(agent, size, kind, callback, data, private_size, group_size, queue));
        let gpu = runtime.gpu(agent).filter(|gpu| gpu.wrapping.decide(Policy::Never));
        let Some((gpu, amd)) = gpu.zip(runtime.amd) else { return create(runtime.rocr.hsa_queue_create, kind) };
        // ROCr shares one cooperative queue among its users and frees it twice if it is wrapped. Going
        // unwrapped would let a launch run with too little scratch, so an ordinary queue stands in. That has no
        // global wave sync, which older GPUs need, so it is used only where some guest can need a rewrite.
        let cooperative = kind == hsa::QUEUE_TYPE_COOPERATIVE;
        if cooperative && !Processor::all().iter().any(|guest| may_rewrite_packets(Target::any(guest), gpu.host)) {
            debug!("left the cooperative queue alone");
            return create(runtime.rocr.hsa_queue_create, kind);
        }
        create(amd.hsa_amd_queue_intercept_create, if cooperative { hsa::QUEUE_TYPE_MULTI } else { kind })?;
        let wrapped = Arc::new(Wrapped {
            rocr: runtime.rocr,
            amd,
            rewriter: Mutex::new(Some(Rewriter::new(Arc::clone(&runtime.kernels), gpu.host.processor.lds_limit()))),
            owner: Owner { queue: *queue, callback, data },
            destroyed: AtomicBool::new(false),
        });
        let registered =
            (amd.hsa_amd_queue_intercept_register)(*queue, on_packets, Arc::as_ptr(&wrapped).cast_mut().cast());
        check(registered).inspect_err(|_| _ = (runtime.rocr.hsa_queue_destroy)(*queue))?;
        runtime.queues.insert((*queue).addr(), wrapped);
        debug!("wrapped a queue");
        Ok(())
    })
}

pub unsafe extern "C" fn destroy(queue: *mut Queue) -> Status {
    hook(|runtime| {
        // Out of the map before ROCr can reuse the address, but alive until its handler can no longer run.
        let wrapped = runtime.queues.remove(&queue.addr());
        if let Some((_, wrapped)) = &wrapped {
            wrapped.destroyed.store(true, Ordering::Release);
        }
        // SAFETY: the caller's own argument.
        check(unsafe { (runtime.rocr.hsa_queue_destroy)(queue) })
    })
}

/// Runs on the thread that rang the doorbell, so it must never wait for the GPU.
unsafe extern "C" fn on_packets(
    packets: *const c_void,
    count: u64,
    _index: u64,
    data: *mut c_void,
    writer: PacketWriter,
) {
    // SAFETY: ROCr passes `count` packets and the data that `create` registered. The writer copies.
    let (packets, wrapped) =
        unsafe { (std::slice::from_raw_parts(packets.cast::<Packet>(), count as usize), &*data.cast::<Wrapped>()) };
    // Called once at most: if the ring is full, ROCr sets one batch aside, and a second could overtake it.
    // SAFETY: as above.
    let write = |packets: &[Packet]| unsafe { writer(packets.as_ptr().cast(), packets.len() as u64) };
    let mut state = wrapped.rewriter.lock();
    // A failed queue takes nothing more, as after a fault on the GPU: a later packet that completed
    // would tell the program that all before it had succeeded.
    let Some(rewriter) = &mut *state else { return };
    let bug = || {
        Err(Failure {
            status: hsa::STATUS_ERROR,
            message: "a launch fails, and its queue stops".into(),
            earlier: vec![],
        })
    };
    let Err(failure) = contain(|| rewriter.rewrite(packets).map(write)).unwrap_or_else(bug) else { return };
    *state = None;
    log::print(Level::ERROR, &failure.message);
    // SAFETY: `data` came from an `Arc` that is still alive.
    let wrapped = unsafe {
        Arc::increment_strong_count(data.cast::<Wrapped>());
        Arc::from_raw(data.cast::<Wrapped>())
    };
    match barrier_that_reports(wrapped, failure.status) {
        Ok(barrier) => write(&[failure.earlier, vec![barrier]].concat()),
        // The program cannot be told, and would wait for ever.
        Err(_) => std::process::abort(),
    }
}

struct Report {
    wrapped: Arc<Wrapped>,
    status: Status,
    drained: Signal,
}

/// A packet that has ROCr's signal thread call the queue's error callback once earlier packets are
/// done, which is where and when the program expects to hear of a failed launch.
fn barrier_that_reports(wrapped: Arc<Wrapped>, status: Status) -> Outcome<Packet> {
    let (rocr, amd, mut drained) = (wrapped.rocr, wrapped.amd, Signal::default());
    // SAFETY: the output is a handle, and `on_drained` takes the box back, once.
    unsafe {
        check((rocr.hsa_signal_create)(1, 0, null(), &mut drained))?;
        let report = Box::into_raw(Box::new(Report { wrapped, status, drained }));
        check((amd.hsa_amd_signal_async_handler)(drained, hsa::SIGNAL_CONDITION_EQ, 0, on_drained, report.cast()))?;
    }
    Ok(Packet::barrier(drained))
}

unsafe extern "C" fn on_drained(_value: i64, report: *mut c_void) -> bool {
    // SAFETY: the box is from `report_when_drained`. ROCr holds its own reference to the signal while
    // this runs, and the callback gets the arguments that its queue was created with.
    unsafe {
        let Report { wrapped, status, drained } = *Box::from_raw(report.cast::<Report>());
        (wrapped.rocr.hsa_signal_destroy)(drained);
        if !wrapped.destroyed.load(Ordering::Acquire) {
            match wrapped.owner.callback {
                Some(callback) => callback(status, wrapped.owner.queue, wrapped.owner.data),
                // As ROCr does when a queue without a callback fails: the program would wait for ever.
                None => std::process::abort(),
            }
        }
    }
    false
}
