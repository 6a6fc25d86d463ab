//! Our versions of ROCr's functions, and the state that they share.
//!
//! ROCr's API table and our exported symbols (`entry`) both lead to the functions of [`over`]. Each
//! has the contract of the HSA function that it replaces, which is what makes its pointers valid.
//! None holds a lock while it calls ROCr, and none lets a panic out.

mod agents;
mod dispatch;
mod entry;
mod executables;
mod kernels;
mod queues;
mod readers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hsa::{Agent, AmdApi, CoreApi, Status};
use parking_lot::RwLock;
use tracing::error;

use crate::store::Store;

/// What we know of ROCr between its start and its shut-down.
struct Runtime {
    /// The functions beneath ours.
    rocr: CoreApi,
    /// None if ROCr did not give us its table, so that we see only calls to our exported symbols.
    amd: Option<AmdApi>,
    gpus: Vec<agents::Gpu>,
    readers: readers::Readers,
    executables: executables::Executables,
    kernels: Arc<kernels::Kernels>,
    queues: queues::Queues,
    store: Store,
}

static RUNTIME: RwLock<Option<Arc<Runtime>>> = RwLock::new(None);

impl Runtime {
    fn current() -> Option<Arc<Self>> {
        RUNTIME.read().clone()
    }

    fn start(rocr: CoreApi, amd: Option<AmdApi>) {
        let runtime = Arc::new(Self {
            rocr,
            amd,
            gpus: agents::survey(&rocr, amd.is_some()),
            readers: Default::default(),
            executables: Default::default(),
            kernels: Default::default(),
            queues: Default::default(),
            store: Store::new(),
        });
        RUNTIME.write().get_or_insert(runtime);
    }

    fn stop() {
        // ROCr tells us before it has stopped using our images and queue handlers, so the state
        // stays until the next runtime has come and gone.
        static STOPPED: RwLock<Option<Arc<Runtime>>> = RwLock::new(None);
        if let Some(runtime) = RUNTIME.write().take() {
            *STOPPED.write() = Some(runtime);
        }
    }

    fn gpu(&self, agent: Agent) -> Option<&agents::Gpu> {
        self.gpus.iter().find(|gpu| gpu.agent == agent)
    }
}

/// ROCr's functions with ours in their places.
fn over(rocr: CoreApi) -> CoreApi {
    CoreApi {
        hsa_agent_get_info: agents::get_info,
        hsa_agent_iterate_isas: agents::iterate_isas,
        hsa_code_object_deserialize: readers::deserialize,
        hsa_code_object_destroy: readers::destroy_deserialized,
        hsa_code_object_reader_create_from_file: readers::from_file,
        hsa_code_object_reader_create_from_memory: readers::from_memory,
        hsa_code_object_reader_destroy: readers::destroy,
        hsa_system_get_major_extension_table: readers::extension_table,
        hsa_executable_load_agent_code_object: executables::load,
        hsa_executable_load_code_object: executables::load_deserialized,
        hsa_executable_freeze: executables::freeze,
        hsa_executable_destroy: executables::destroy,
        hsa_executable_symbol_get_info: kernels::symbol_info,
        hsa_queue_create: queues::create,
        hsa_queue_destroy: queues::destroy,
        ..rocr
    }
}

/// A status other than success, so that `?` can pass it up.
type Outcome<T = ()> = Result<T, Status>;

fn check(status: Status) -> Outcome {
    if status == hsa::STATUS_SUCCESS { Ok(()) } else { Err(status) }
}

/// Runs the body of a hook.
fn hook(body: impl FnOnce(&Runtime) -> Outcome) -> Status {
    let Some(runtime) = Runtime::current() else { return hsa::STATUS_ERROR_NOT_INITIALIZED };
    contain(|| body(&runtime).err().unwrap_or(hsa::STATUS_SUCCESS)).unwrap_or(hsa::STATUS_ERROR)
}

/// Stops a panic, which would abort the application if it left an `extern "C"` function.
fn contain<T>(body: impl FnOnce() -> T) -> Option<T> {
    let report = |_| error!("that was a bug in rjitsu, and the HSA call fails; RJITSU_DUMP_DIR saves its input");
    catch_unwind(AssertUnwindSafe(body)).map_err(report).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_is_contained() {
        assert_eq!(super::contain(|| 1), Some(1));
        assert_eq!(super::contain(|| panic!("planted")), None::<()>);
    }
}
