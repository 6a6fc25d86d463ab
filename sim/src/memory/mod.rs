//! Global memory as a wave sees it: address translation here, and a workgroup's caches in `cache`.

pub(crate) mod cache;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use crate::stop::{Access, Fault, Reason};

pub(crate) const PAGE: u64 = 4096;
/// Generic pointers with these high halves lead to LDS and to scratch.
pub(crate) const LDS_APERTURE: u64 = 1 << 48;
pub(crate) const PRIVATE_APERTURE: u64 = 2 << 48;

#[derive(Clone, Copy)]
pub(crate) struct Page {
    /// The page's first byte. It stays valid for the whole dispatch.
    pub host: *mut u8,
    pub writable: bool,
    pub executable: bool,
}

/// What surrounds the emulator: the simulated driver, or a `Machine`.
pub(crate) trait Platform {
    /// The page that holds `address`, if it is mapped.
    fn page(&self, address: u64) -> Option<Page>;

    /// A wave has sent an interrupt to the host.
    fn interrupt(&self, _event: u32) {}

    /// The real time at 100 MHz. With `None`, clocks count instructions, so that runs repeat exactly.
    fn ticks(&self) -> Option<u64> {
        None
    }

    /// Whether the dispatch should be given up.
    fn cancelled(&self) -> bool {
        false
    }
}

const REMEMBERED_PAGES: usize = 64;

/// Uncached access by GPU address.
pub(crate) struct Memory<'a> {
    pub platform: &'a dyn Platform,
    /// Recent translations, by page number.
    recent: [Option<(u64, Page)>; REMEMBERED_PAGES],
}

impl<'a> Memory<'a> {
    pub fn new(platform: &'a dyn Platform) -> Self {
        Self { platform, recent: [None; REMEMBERED_PAGES] }
    }

    /// The host address of a byte. The rest of its page follows it.
    #[inline]
    pub fn translate(&mut self, address: u64, access: Access) -> Result<*mut u8, Fault> {
        let number = address / PAGE;
        let entry = &mut self.recent[(number ^ number >> 6 ^ number >> 12) as usize % REMEMBERED_PAGES];
        if entry.is_none_or(|(known, _)| known != number) {
            *entry = self.platform.page(address).map(|page| (number, page));
        }
        match (*entry, access) {
            (Some((_, page)), Access::Read)
            | (Some((_, page @ Page { writable: true, .. })), Access::Write)
            | (Some((_, page @ Page { executable: true, .. })), Access::Fetch) => {
                Ok(page.host.wrapping_add((address % PAGE) as usize))
            }
            _ => Err(Reason::MemoryFault { address, access }.into()),
        }
    }

    pub fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        for (address, part) in pieces(address, bytes.len(), PAGE) {
            let host = self.translate(address, Access::Read)?;
            // SAFETY: the piece lies within one mapped page.
            unsafe { host.copy_to_nonoverlapping(bytes[part.clone()].as_mut_ptr(), part.len()) };
        }
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        for (address, part) in pieces(address, bytes.len(), PAGE) {
            let host = self.translate(address, Access::Write)?;
            // SAFETY: the piece lies within one mapped page.
            unsafe { host.copy_from_nonoverlapping(bytes[part.clone()].as_ptr(), part.len()) };
        }
        Ok(())
    }

    pub fn read_array<const N: usize>(&mut self, address: u64) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    /// Replaces a word of 4 or 8 bytes and returns its old value. It is atomic to the host and to other queues too.
    pub fn update(&mut self, address: u64, size: usize, change: &dyn Fn(u64) -> u64) -> Result<u64, Fault> {
        if !address.is_multiple_of(size as u64) {
            return Err(
                Reason::Undefined(format!("the atomic's address {address:#x} is not a multiple of {size}")).into()
            );
        }
        let host = self.translate(address, Access::Write)?;
        // SAFETY: the word is mapped and aligned.
        Ok(unsafe {
            if size == 8 {
                AtomicU64::from_ptr(host.cast()).update(SeqCst, SeqCst, change)
            } else {
                AtomicU32::from_ptr(host.cast()).update(SeqCst, SeqCst, |old| change(old.into()) as u32).into()
            }
        })
    }
}

/// Splits `length` bytes at `address` at each multiple of `block`. Yields each piece's address and its place.
#[inline]
pub(crate) fn pieces(address: u64, length: usize, block: u64) -> impl Iterator<Item = (u64, std::ops::Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (start, here) = (done, address.wrapping_add(done as u64));
        done = length.min(start + (block - here % block) as usize);
        (start < length).then_some((here, start..done))
    })
}
