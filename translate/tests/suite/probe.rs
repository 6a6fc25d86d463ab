//! Runs a few instructions from a given state, as guest and as translated, and reads back all that is live.
//!
//! The instructions go in a kernel that loads the whole state before them and stores the live part after them. What
//! that kernel needs for itself is live too, so a saturated probe leaves the translator nothing.

use std::fmt::Write;

use fastrand::Rng;
use isa::{File, Reg};
use rjitsu_sim::{Dispatch, Machine, Module, Options, Stop};

use crate::build::{self, Kernel};

pub const LANES: usize = 64;
pub const LDS_BYTES: usize = 4096;
/// A multiple of every processor's granule, so that a stray address is out of range on both sides or on neither.
const LDS_ALLOCATION: u32 = 10240;
const DATA_BYTES: usize = 8192;
/// Marks around the instructions under test.
pub const START: &str = "s_setprio 1";
pub const END: &str = "s_setprio 0";

/// The state's place in memory, in dwords. Each lane has a row: its VGPRs, its AGPRs, its share of LDS, and its share
/// of the scalars when they are stored. The scalars are loaded from after the rows, and then comes data for loads to
/// read.
const ROW: usize = 1024;
const LDS: usize = 512;
const STORED_SCALARS: usize = LDS + LDS_BYTES / 4 / LANES;
const SCALARS: usize = ROW * LANES;
const DATA: usize = SCALARS + 1024;
/// SCC has the number that no scalar register has.
pub const SCC: Reg = Reg::scalar(125, 1);

/// The registers that a probe uses itself: the state's address, two to catch SCC and EXEC, the calling convention's,
/// and the lane's row.
pub fn is_reserved(reg: Reg) -> bool {
    [Reg::scalar(0, 6), Reg::scalar(30, 3), Reg::vector(0, 1)].iter().any(|own| own.overlaps(reg))
}

#[derive(Clone, PartialEq)]
pub struct State(Vec<u32>);

impl State {
    pub fn new(mut value: impl FnMut() -> u32) -> Self {
        let mut state = Self((0..DATA + DATA_BYTES / 4).map(|_| value()).collect());
        // So that the catchers show what they caught.
        (state.0[SCALARS + 2], state.0[SCALARS + 4], state.0[SCALARS + 5]) = (1, 0, 0);
        state
    }

    /// Random bits, with values at the edges of the integer and float formats among them.
    pub fn random(rng: &mut Rng) -> Self {
        const EDGES: [u32; 16] = [
            0,
            1,
            !0,
            1 << 31,
            0x7fff_ffff,
            0x7f80_0000,
            0xff80_0000,
            0x7f80_0001,
            0x7fc0_0000,
            0x7f7f_ffff,
            0x007f_ffff,
            0x3f80_8000,
            0x3f81_8000,
            0x477f_f000,
            0x3380_0000,
            0x3f80_1000,
        ];
        Self::new(|| match rng.u64(..) {
            bits if bits >> 61 == 0 => EDGES[bits as usize % 16],
            // Near one, where f16 has values too.
            bits if bits >> 61 == 1 => bits as u32 & 0x87ff_ffff | 0x3800_0000,
            bits => bits as u32,
        })
    }

    /// One register in one lane, as it is before the run. The lane of a scalar does not matter.
    pub fn at(&mut self, reg: Reg, lane: usize) -> &mut u32 {
        let index = usize::from(reg.index);
        &mut self.0[match reg.file {
            File::Scalar => SCALARS + index,
            File::Vector => ROW * lane + index,
            File::Accumulator => ROW * lane + 256 + index,
        }]
    }

    /// The same after the run.
    pub fn result(&mut self, reg: Reg, lane: usize) -> u32 {
        let index = match reg.index {
            _ if reg.file != File::Scalar => return *self.at(reg, lane),
            125 => 2,
            126.. => usize::from(reg.index) - 122,
            index => index.into(),
        };
        self.0[ROW * (index % LANES) + STORED_SCALARS + index / LANES]
    }

    pub fn set(&mut self, reg: Reg, mut value: impl FnMut(usize, u8) -> u32) {
        for (lane, n) in (0..if reg.file == File::Scalar { 1 } else { LANES })
            .flat_map(|lane| (0..reg.count).map(move |n| (lane, n)))
        {
            *self.at(reg.nth(n), lane) = value(lane, n);
        }
    }

    pub fn lds(&mut self, dword: usize) -> &mut u32 {
        let share = LDS_BYTES / 4 / LANES;
        &mut self.0[ROW * (dword / share) + LDS + dword % share]
    }

    pub fn data(&mut self) -> &mut [u32] {
        &mut self.0[DATA..]
    }

    /// Where two final states differ.
    pub fn differences(&self, other: &Self) -> impl Iterator<Item = String> {
        let differing = self.0.iter().zip(&other.0).enumerate().filter(|(_, (a, b))| a != b);
        differing.map(|(at, (guest, host))| {
            let place = match (at / ROW, at % ROW) {
                (LANES.., _) => format!("data +{}", 4 * at.wrapping_sub(DATA)),
                (lane, index @ ..256) => format!("v{index} lane {lane}"),
                (lane, index @ ..LDS) => format!("a{} lane {lane}", index - 256),
                (lane, index @ ..STORED_SCALARS) => format!("lds +{}", lane * LDS_BYTES / LANES + 4 * (index - LDS)),
                (lane, index) => format!("scalar {}", (index - STORED_SCALARS) * LANES + lane),
            };
            format!("{place}: guest {guest:#010x}, host {host:#010x}")
        })
    }
}

/// Where the instructions stand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Kernel,
    /// In a function that only this kernel calls.
    Callee,
    /// In a function that other objects could call too.
    Exported,
}

#[derive(Clone)]
pub struct Probe {
    /// Its code is the instructions under test. All its registers are loaded.
    pub kernel: Kernel,
    /// Single registers.
    pub live: Vec<Reg>,
    pub place: Place,
}

impl Probe {
    pub fn registers(kernel: &Kernel) -> impl Iterator<Item = Reg> + use<> {
        let files = [(File::Scalar, kernel.sgprs), (File::Vector, kernel.vgprs), (File::Accumulator, kernel.agprs)];
        let ordinary =
            files.into_iter().flat_map(|(file, count)| (0..count).map(move |index| Reg::new(file, index, 1)));
        ordinary.chain([Reg::VCC.nth(0), Reg::VCC.nth(1), Reg::M0, SCC]).filter(|&reg| !is_reserved(reg))
    }

    fn load(&self) -> String {
        let mut code =
            format!("s_load_dwordx2 s[0:1], s[0:1], 0\ns_waitcnt 0\nv_lshlrev_b32 v0, 12, v0\n{}", lds(true));
        for reg in Self::registers(&self.kernel).chain([2, 4, 5].map(|index| Reg::scalar(index, 1))) {
            match reg.file {
                File::Scalar if reg.index >= Reg::VCC.index => continue,
                File::Scalar => {
                    writeln!(code, "s_load_dword {reg}, s[0:1], {}", 4 * (SCALARS + usize::from(reg.index)))
                }
                _ => writeln!(code, "global_load_dword {reg}, v0, s[0:1] offset:{}", row_offset(reg)),
            }
            .unwrap();
        }
        for (index, set) in [
            (106, "s_mov_b64 vcc, s[30:31]"),
            (124, "s_mov_b32 m0, s30\ns_bitcmp1_b32 s31, 0"),
            (126, "s_mov_b64 exec, s[30:31]"),
        ] {
            writeln!(code, "s_load_dwordx2 s[30:31], s[0:1], {}\ns_waitcnt 0\n{set}", 4 * (SCALARS + index)).unwrap();
        }
        // The last two dwords of private memory are a callee's frame.
        let frame = if self.place == Place::Kernel { 0 } else { 8 };
        code + &format!("s_mov_b32 s3, 0\ns_mov_b32 s32, {}\n", self.kernel.private.saturating_sub(frame))
    }

    fn store(&self) -> String {
        // A function that other objects can call keeps the calling convention, by which SCC does not outlive it.
        let scc =
            if self.live.contains(&SCC) && self.place != Place::Exported { "s_cselect_b32 s2, s2, 0" } else { "" };
        let mut code = format!("{scc}\ns_xor_b64 s[4:5], s[4:5], exec\ns_mov_b64 exec, -1\ns_waitcnt 0\n");
        for &reg in self.live.iter().filter(|reg| reg.file != File::Scalar) {
            writeln!(code, "global_store_dword v0, {reg}, s[0:1] offset:{}", row_offset(reg)).unwrap();
        }
        code += "s_nop 7\nv_mov_b32 v2, 0\nv_mov_b32 v3, 0\n";
        // A return address differs between guest and host, so it is read but not kept.
        code += "s_cmp_eq_u64 s[30:31], 0\ns_add_i32 s3, s32, 0\n";
        let scalars = self.live.iter().copied().filter(|&reg| reg.file == File::Scalar && reg != SCC);
        for reg in scalars.chain([2, 3, 4, 5].map(|index| Reg::scalar(index, 1))) {
            let index = usize::from(reg.index);
            writeln!(code, "v_writelane_b32 v{}, {reg}, {}", 2 + index / LANES, index % LANES).unwrap();
        }
        code + &format!(
            "global_store_dwordx2 v0, v[2:3], s[0:1] offset:{}\n{}s_endpgm\n",
            4 * STORED_SCALARS,
            lds(false)
        )
    }

    /// The whole kernel, and any function that it calls.
    fn parts(&self) -> (Kernel, String) {
        let tested = format!("{START}\n{}\n{END}\n", self.kernel.code);
        let callee = format!("{}_callee", self.kernel.name);
        let (middle, rest) = match self.place {
            Place::Kernel => (tested, String::new()),
            place => {
                let export = if place == Place::Exported {
                    format!(".globl {callee}\n.protected {callee}\n")
                } else {
                    String::new()
                };
                // Building the address writes SCC, so that is caught and made again.
                let call = format!(
                    "s_cselect_b32 s3, 1, 0\ns_getpc_b64 s[30:31]\ns_add_u32 s30, s30, {callee}@rel32@lo+4
                    s_addc_u32 s31, s31, {callee}@rel32@hi+12\ns_cmp_lg_u32 s3, 0\ns_swappc_b64 s[30:31], s[30:31]\n"
                );
                (
                    call,
                    export
                        + &build::function(&callee, &format!("s_waitcnt 0\n{tested}s_waitcnt 0\ns_setpc_b64 s[30:31]")),
                )
            }
        };
        (Kernel { code: self.load() + &middle + &self.store(), lds: LDS_ALLOCATION, ..self.kernel.clone() }, rest)
    }
}

fn row_offset(reg: Reg) -> u16 {
    4 * (reg.index + if reg.file == File::Accumulator { 256 } else { 0 })
}

/// Moves each lane's share of LDS in or out.
fn lds(load: bool) -> String {
    let piece = |n: usize| {
        let (row, own) = (format!("s[0:1] offset:{}", 4 * LDS + 16 * n), format!("offset:{}", 16 * n));
        match load {
            true => format!(
                "global_load_dwordx4 v[4:7], v0, {row}\ns_waitcnt 0\nds_write_b128 v1, v[4:7] {own}\ns_waitcnt 0\n"
            ),
            false => format!("ds_read_b128 v[4:7], v1 {own}\ns_waitcnt 0\nglobal_store_dwordx4 v0, v[4:7], {row}\n"),
        }
    };
    "v_lshrrev_b32 v1, 6, v0\n".to_owned() + &(0..LDS_BYTES / LANES / 16).map(piece).collect::<String>()
}

pub fn object(guest: &str, probes: &[&Probe]) -> Vec<u8> {
    let (kernels, rest): (Vec<_>, String) = probes.iter().map(|probe| probe.parts()).unzip();
    build::link(guest, &build::source(guest, &kernels, &rest))
}

/// A GPU with probes loaded.
pub struct Bench {
    machine: Machine,
    module: Module,
    state: u64,
}

impl Bench {
    pub fn new(gpu: &str, image: &[u8]) -> Self {
        let options = Options { step_limit: Some(1 << 20), ..Options::default() };
        let mut machine = Machine::new(gpu.parse().unwrap(), options).unwrap();
        let state = machine.allocate(4 * DATA + DATA_BYTES);
        Self { module: machine.load(image).unwrap(), machine, state }
    }

    /// Where [`State::data`] lies. It is the same on every bench.
    pub fn data_address(&self) -> u64 {
        self.state + 4 * DATA as u64
    }

    pub fn run(&mut self, kernel: &str, state: &State) -> Result<State, Stop> {
        self.machine.write(self.state, object::bytes_of_slice(&state.0)).unwrap();
        let shape = [LANES as u16, 1, 1];
        let dispatch = Dispatch {
            grid: shape.map(u32::from),
            workgroup: shape,
            kernargs: &self.state.to_le_bytes(),
            ..Dispatch::default()
        };
        self.machine.run(self.module.kernel(kernel).unwrap(), &dispatch)?;
        let bytes = self.machine.read(self.state, 4 * state.0.len()).unwrap();
        Ok(State(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()))
    }
}

/// Runs both sides. Unless the guest itself stops, gives the final state, or how the host's differs. In the register
/// `nans`, one f32 NaN is as good as another.
pub fn compare(
    [guest, host]: [&mut Bench; 2],
    kernel: &str,
    state: &State,
    nans: Option<Reg>,
) -> Result<Result<State, String>, Stop> {
    let without_payloads = |mut state: State| {
        for (reg, lane) in nans.into_iter().flat_map(|reg| (0..LANES).map(move |lane| (reg, lane))) {
            let value = state.at(reg, lane);
            *value = if f32::from_bits(*value).is_nan() { f32::NAN.to_bits() } else { *value };
        }
        state
    };
    let expected = without_payloads(guest.run(kernel, state)?);
    Ok(match host.run(kernel, state).map(without_payloads) {
        Ok(actual) if actual == expected => Ok(actual),
        Ok(actual) => Err(expected.differences(&actual).take(6).collect::<Vec<_>>().join("\n")),
        Err(stop) => Err(stop.to_string()),
    })
}

/// The instructions between a probe's marks, wherever they stand.
pub fn listing(image: &[u8], probe: &Probe) -> Vec<String> {
    use object::{Object, ObjectSection, ObjectSymbol};
    let file = object::File::parse(image).unwrap();
    let suffix = if probe.place == Place::Kernel { "" } else { "_callee" };
    let symbol = file.symbol_by_name(&format!("{}{suffix}", probe.kernel.name)).unwrap();
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    let code = section.data_range(symbol.address(), symbol.size()).unwrap().unwrap();
    let decoder = isa::Decoder::of(rjitsu_translate::identify(image).unwrap().processor.mode());
    let lines = decoder.decode_all(code).map(|(_, inst)| inst.unwrap().to_string());
    lines.skip_while(|line| line != START).skip(1).take_while(|line| line != END).collect()
}
