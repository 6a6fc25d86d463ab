//! A GPU with plain memory and no runtime, for tests that run one kernel.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian as LE, Object, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget, elf};

use crate::emulator::{Emulator, Launch, Packet, Scratch, check_cpu};
use crate::gpu::{COMPUTE_UNITS, WAVES_PER_UNIT};
use crate::memory::{LDS_APERTURE, Memory, PAGE, PRIVATE_APERTURE, Page, Platform};
use crate::{Gpu, Options, Reason, Statistics, Stop};

/// Buffers, images and the memory of a dispatch have separate ranges. So buffers have the same addresses in two
/// machines that allocate alike, whatever code they have loaded.
const BUFFERS: u64 = 0x1000_0000_0000;
const IMAGES: u64 = 0x7000_0000_0000;
const DISPATCH: u64 = 0x7800_0000_0000;
const DISPATCH_END: u64 = 0x8000_0000_0000;
/// An unmapped gap follows each allocation.
const GAP: u64 = 1 << 20;
/// The largest code object, once loaded.
const MAX_IMAGE_BYTES: u64 = 4 << 30;

/// Why a machine could not be made, or could not load a code object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MachineError {
    /// The host cannot run the emulator.
    #[error("{0}")]
    Host(String),
    /// The bytes are not a loadable AMDGPU ELF file.
    #[error("cannot load the code object: {0}")]
    CodeObject(String),
}

/// One launch of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'a> {
    /// The size of the grid in work-items, as in an AQL packet.
    pub grid: [u32; 3],
    /// The size of a workgroup.
    pub workgroup: [u16; 3],
    /// The kernel's arguments, with any hidden ones. Zeros follow them.
    pub kernargs: &'a [u8],
    /// LDS bytes beyond those that the descriptor asks for.
    pub dynamic_lds: u32,
    /// Scratch bytes for each work-item beyond those that the descriptor asks for.
    pub dynamic_stack: u32,
}

impl Default for Dispatch<'_> {
    /// One work-item, and no arguments.
    fn default() -> Self {
        Self { grid: [1; 3], workgroup: [1; 3], kernargs: &[], dynamic_lds: 0, dynamic_stack: 0 }
    }
}

/// A loaded code object.
#[derive(Clone, Debug)]
pub struct Module {
    symbols: BTreeMap<String, u64>,
}

impl Module {
    /// The address of a variable or function in the dynamic symbol table.
    pub fn symbol(&self, name: &str) -> Option<u64> {
        self.symbols.get(name).copied()
    }

    /// The address of a kernel's descriptor, for [`Machine::run`].
    pub fn kernel(&self, name: &str) -> Option<u64> {
        self.symbol(&format!("{name}.kd"))
    }

    /// The name and descriptor address of each kernel, in the order of the names.
    pub fn kernels(&self) -> impl Iterator<Item = (&str, u64)> {
        self.symbols.iter().filter_map(|(name, &address)| Some((name.strip_suffix(".kd")?, address)))
    }
}

#[repr(align(8))]
struct Frame([u8; PAGE as usize]);

type Filler = Box<dyn Fn(u64, &mut [u8])>;

/// Sparse memory. A page comes into being when it is first touched.
#[derive(Default)]
struct Pages {
    /// The mapped ranges, by their starts: where each ends, and whether it holds a code object.
    ranges: BTreeMap<u64, (u64, bool)>,
    /// From `Box::into_raw`, because the emulator keeps pointers to them while more are added.
    frames: RefCell<HashMap<u64, *mut Frame>>,
    filler: Option<Filler>,
}

impl Pages {
    /// A free address after all that is mapped from `region` up to `end`.
    fn next_free(&self, region: u64, end: u64) -> u64 {
        self.ranges.range(region..end).next_back().map_or(region, |(_, (end, _))| end.next_multiple_of(GAP) + GAP)
    }

    /// Maps zeros for data.
    fn map(&mut self, region: u64, end: u64, size: u64) -> u64 {
        let start = self.next_free(region, end);
        self.ranges.insert(start, (start + size.max(1).next_multiple_of(PAGE), false));
        start
    }

    /// Whether an address belongs to a code object, or `None` if it is not mapped.
    fn holds_code(&self, address: u64) -> Option<bool> {
        self.ranges.range(..=address).next_back().filter(|(_, (end, _))| address < *end).map(|(_, (_, code))| *code)
    }

    fn unmap_from(&mut self, address: u64, end: u64) {
        self.ranges.retain(|start, _| !(address..end).contains(start));
        for (_, frame) in self.frames.get_mut().extract_if(|start, _| (address..end).contains(start)) {
            // SAFETY: it came from a box, and no dispatch is running.
            drop(unsafe { Box::from_raw(frame) });
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.unmap_from(0, u64::MAX);
    }
}

impl Platform for Pages {
    fn page(&self, address: u64) -> Option<Page> {
        let start = address / PAGE * PAGE;
        let holds_code = self.holds_code(address);
        let filler = self.filler.as_ref().filter(|_| holds_code.is_none());
        if holds_code.is_none() && filler.is_none() {
            return None;
        }
        let frame = *self.frames.borrow_mut().entry(start).or_insert_with(|| {
            let mut frame = Box::new(Frame([0; _]));
            filler.inspect(|fill| fill(start, &mut frame.0));
            Box::into_raw(frame)
        });
        Some(Page { host: frame.cast(), writable: true, executable: holds_code == Some(true) })
    }
}

/// A simulated GPU and its memory. Memory is mapped in whole pages of 4096 bytes.
pub struct Machine {
    emulator: Emulator,
    pages: Pages,
}

impl Machine {
    /// A machine with nothing in its memory.
    pub fn new(gpu: Gpu, options: Options) -> Result<Self, MachineError> {
        check_cpu().map_err(MachineError::Host)?;
        Ok(Self { emulator: Emulator::new(gpu, options), pages: Pages::default() })
    }

    /// Maps `size` bytes of zeros and returns their address.
    pub fn allocate(&mut self, size: usize) -> u64 {
        self.pages.map(BUFFERS, IMAGES, size as u64)
    }

    /// Allocates a buffer that holds `bytes`.
    pub fn upload(&mut self, bytes: &[u8]) -> u64 {
        let address = self.allocate(bytes.len());
        self.write(address, bytes).expect("the buffer was just mapped");
        address
    }

    /// Makes every address valid. `fill` gets the address and the bytes of each stray page when it is first touched.
    pub fn map_on_demand(&mut self, fill: impl Fn(u64, &mut [u8]) + 'static) {
        self.pages.filler = Some(Box::new(fill));
    }

    /// The addresses of the pages that anything has touched, in order, leaving out code objects.
    pub fn touched_pages(&self) -> Vec<u64> {
        let mut pages: Vec<u64> = self.pages.frames.borrow().keys().copied().collect();
        pages.retain(|&page| self.pages.holds_code(page) != Some(true));
        pages.sort_unstable();
        pages
    }

    /// Copies out of the GPU's memory.
    pub fn read(&self, address: u64, size: usize) -> Result<Vec<u8>, Reason> {
        let mut bytes = vec![0; size];
        Memory::new(&self.pages).read(address, &mut bytes).map(|()| bytes).map_err(|fault| *fault)
    }

    /// Copies into the GPU's memory.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Reason> {
        if self.pages.holds_code(address) == Some(true) {
            self.emulator.forget_code();
        }
        Memory::new(&self.pages).write(address, bytes).map_err(|fault| *fault)
    }

    /// Loads and relocates an ELF code object. Whether it suits the GPU is checked when a kernel is run.
    pub fn load(&mut self, code_object: &[u8]) -> Result<Module, MachineError> {
        self.load_at(self.pages.next_free(IMAGES, DISPATCH), code_object)
    }

    /// As [`Machine::load`], at an address that is a multiple of 4096 and far from all others in use.
    pub fn load_at(&mut self, address: u64, code_object: &[u8]) -> Result<Module, MachineError> {
        self.try_load(address, code_object).map_err(|error| MachineError::CodeObject(error.to_string()))
    }

    fn try_load(&mut self, base: u64, code_object: &[u8]) -> Result<Module, Box<dyn std::error::Error>> {
        const ABS64: u32 = 3;
        const RELATIVE64: u32 = 13;
        let file = ElfFile64::<LE>::parse(code_object)?;
        let segments = || file.elf_program_headers().iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD);
        let end = segments().map(|segment| segment.p_vaddr(LE).saturating_add(segment.p_memsz(LE))).max();
        let size = end.filter(|&end| end <= MAX_IMAGE_BYTES && file.elf_header().e_machine.get(LE) == elf::EM_AMDGPU);
        let size = size.ok_or("it is not a linked AMDGPU program of at most 4 GiB")?;
        let end = base.checked_add(size.next_multiple_of(PAGE)).filter(|_| base.is_multiple_of(PAGE));
        self.pages.ranges.insert(base, (end.ok_or("it cannot lie at that address")?, true));
        for segment in segments() {
            self.write(
                base + segment.p_vaddr(LE),
                segment.data(LE, code_object).map_err(|()| "a segment is cut short")?,
            )?;
        }

        for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let target = match (relocation.flags(), relocation.target(), file.dynamic_symbol_table()) {
                (RelocationFlags::Elf { r_type }, ..) if r_type.0 == RELATIVE64 => 0,
                (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index), Some(table))
                    if r_type.0 == ABS64 =>
                {
                    let symbol = table.symbol_by_index(index)?;
                    if symbol.is_undefined() {
                        return Err(format!("`{}` is undefined", symbol.name()?).into());
                    }
                    symbol.address()
                }
                (flags, ..) => return Err(format!("unknown relocation {flags:?}").into()),
            };
            let value = base.wrapping_add(target).wrapping_add_signed(relocation.addend());
            self.write(base.wrapping_add(offset), &value.to_le_bytes())?;
        }
        let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
        let symbols =
            defined.filter_map(|symbol| Some((symbol.name().ok()?.into(), base.wrapping_add(symbol.address()))));
        Ok(Module { symbols: symbols.collect() })
    }

    /// Runs the kernel whose descriptor is at `kernel`. After a stop, memory holds only some of what it had written.
    pub fn run(&mut self, kernel: u64, dispatch: &Dispatch) -> Result<Statistics, Stop> {
        let descriptor = self.emulator.kernel(&self.pages, kernel)?;
        let private_size = descriptor.private_size.saturating_add(dispatch.dynamic_stack);
        let group_size = descriptor.group_size.saturating_add(dispatch.dynamic_lds);

        // The packet, then the queue, of which kernels only read the apertures, then the arguments.
        let (queue, kernargs) = (DISPATCH + 256, DISPATCH + 1024);
        let ([x, y, z], [width, height, depth]) = (dispatch.workgroup.map(u64::from), dispatch.grid.map(u64::from));
        let sizes = u64::from(private_size) | u64::from(group_size) << 32;
        let words =
            [2 | 3 << 16 | x << 32 | y << 48, z | width << 32, height | depth << 32, sizes, kernel, kernargs, 0, 0];
        let packet = Packet::from_words(words);
        self.emulator.admit(&self.pages, &descriptor, &packet)?;

        let (waves, wave_bytes) =
            (COMPUTE_UNITS * WAVES_PER_UNIT, (u64::from(private_size) * 64).next_multiple_of(1024));
        self.pages.map(DISPATCH, DISPATCH_END, dispatch.kernargs.len() as u64 + 2 * PAGE);
        let scratch =
            Scratch { base: self.pages.map(DISPATCH, DISPATCH_END, waves as u64 * wave_bytes), waves, wave_bytes };
        let apertures = (LDS_APERTURE >> 32 | PRIVATE_APERTURE).to_le_bytes();
        for (address, bytes) in [
            (DISPATCH, words.map(u64::to_le_bytes).as_flattened()),
            (queue + 64, &apertures),
            (kernargs, dispatch.kernargs),
        ] {
            self.write(address, bytes).expect("the range was just mapped");
        }
        let launch = Launch { packet, packet_address: DISPATCH, queue_address: queue, id: 0, scratch };
        let outcome = self.emulator.run(&self.pages, &descriptor, &launch);
        self.pages.unmap_from(DISPATCH, DISPATCH_END);
        outcome
    }
}
