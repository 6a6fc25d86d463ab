//! The translated kernels that are loaded, by symbol and by the address that dispatch packets carry.

use std::ffi::c_void;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dashmap::DashMap;
use hsa::{Status, Symbol};
use translate::Report;

use super::{check, hook};
use crate::store::SharedImage;

/// One kernel of an image's report.
#[derive(Clone)]
pub struct Kernel {
    image: Arc<SharedImage>,
    index: usize,
}

impl Kernel {
    pub fn new(image: Arc<SharedImage>, index: usize) -> Self {
        Self { image, index }
    }

    pub fn report(&self) -> &Report {
        &self.image.report
    }
}

impl Deref for Kernel {
    type Target = translate::Kernel;

    fn deref(&self) -> &Self::Target {
        &self.report().kernels[self.index]
    }
}

#[derive(Default)]
pub struct Kernels {
    pub by_symbol: DashMap<Symbol, Kernel>,
    by_object: DashMap<u64, Kernel>,
    /// Counts changes to `by_object`, so that a queue can tell when what it remembers is stale.
    generation: AtomicU64,
}

impl Kernels {
    pub fn at(&self, object: u64) -> Option<Kernel> {
        self.by_object.get(&object).map(|kernel| kernel.clone())
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    pub fn place(&self, symbol: Symbol, object: u64) {
        if let Some(kernel) = self.by_symbol.get(&symbol) {
            self.by_object.insert(object, kernel.clone());
            self.generation.fetch_add(1, Ordering::Release);
        }
    }

    pub fn forget(&self, symbols: &[Symbol], objects: &[u64]) {
        symbols.iter().for_each(|symbol| drop(self.by_symbol.remove(symbol)));
        objects.iter().for_each(|object| drop(self.by_object.remove(object)));
        self.generation.fetch_add(1, Ordering::Release);
    }
}

/// Reports the guest's sizes. HIP takes those from its own copy of the guest's code, so this way every
/// client's packets need the same correction.
pub unsafe extern "C" fn symbol_info(symbol: Symbol, attribute: u32, value: *mut c_void) -> Status {
    // SAFETY: ROCr has just written this attribute to `value`, and all three sizes are u32.
    hook(|runtime| unsafe {
        check((runtime.rocr.hsa_executable_symbol_get_info)(symbol, attribute, value))?;
        let Some(kernel) = runtime.kernels.by_symbol.get(&symbol) else { return Ok(()) };
        let size = match attribute {
            hsa::EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE => kernel.kernarg_size,
            hsa::EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE => kernel.group_size,
            hsa::EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE => kernel.private_size,
            _ => return Ok(()),
        };
        value.cast::<u32>().write_unaligned(size);
        Ok(())
    })
}
