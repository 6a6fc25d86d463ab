//! Rules whose inputs are few enough to try them all, against values worked out here.

use fastrand::Rng;
use isa::Reg;

use crate::build::Kernel;
use crate::flow::{GUEST, HOST};
use crate::judge;
use crate::probe::{self, Bench, LANES, Place, Probe, State};

/// The code on the host, with every register of a large kernel live.
fn translated(code: &str) -> (Bench, Vec<String>) {
    let kernel = Kernel { vgprs: 256, agprs: 256, ..Kernel::new("k", code) };
    let probe = Probe { live: Probe::registers(&kernel).collect(), kernel, place: Place::Kernel };
    let output = judge::translate(&probe::object(GUEST, &[&probe]), HOST);
    (Bench::new(HOST, &output.image), probe::listing(&output.image, &probe))
}

fn random_state() -> State {
    let mut state = State::random(&mut Rng::with_seed(1));
    state.set(Reg::EXEC, |_, _| !0);
    state
}

#[test]
fn every_truth_table() {
    for tables in [0..128, 128..256] {
        let code: String = tables
            .clone()
            .map(|table| format!("v_bitop3_b32 v{}, v1, v2, v3 bitop3:{table}\n", 8 + table % 128))
            .collect();
        let (mut host, listing) = translated(&code);
        assert!(listing.len() <= 3 * tables.len());
        let mut before = random_state();
        let mut after = host.run("k", &before).unwrap();
        for (table, lane) in tables.flat_map(|table| (0..LANES).map(move |lane| (table, lane))) {
            let [x, y, z] = [1, 2, 3].map(|index| *before.at(Reg::vector(index, 1), lane));
            let bit = |n: u32| (table as u32 >> (4 * (x >> n & 1) + 2 * (y >> n & 1) + (z >> n & 1)) & 1) << n;
            assert_eq!(
                after.result(Reg::vector(8 + table as u16 % 128, 1), lane),
                (0..32).map(bit).sum(),
                "{table:#x}"
            );
        }
    }
}

/// The nearer of the two bf16 around a value, or the even one.
fn nearest_bf16(bits: u32) -> u32 {
    match (bits >> 16, bits & 0xffff) {
        (kept, _) if f32::from_bits(bits).is_nan() => kept | 0x40,
        (kept, ..0x8000) => kept,
        (kept, 0x8000) => kept + kept % 2,
        (kept, _) => kept + 1,
    }
}

#[test]
fn every_bf16_with_each_way_to_round() {
    let code: String = (0..64).map(|n| format!("v_cvt_pk_bf16_f32 v{0}, v{0}, v{1}\n", 8 + 2 * n, 9 + 2 * n)).collect();
    let (mut host, _) = translated(&code);
    for (first, dropped) in (0..1 << 16)
        .step_by(128 * LANES)
        .flat_map(|first| [0, 1, 0x7fff, 0x8000, 0x8001, 0xffff].map(|low| (first, low)))
    {
        let (mut state, input) =
            (random_state(), |lane: usize, n: u8| (first + 128 * lane as u32 + u32::from(n)) << 16 | dropped);
        state.set(Reg::vector(8, 128), input);
        let mut after = host.run("k", &state).unwrap();
        for (lane, n) in (0..LANES).flat_map(|lane| (0..128).step_by(2).map(move |n| (lane, n))) {
            let expected = nearest_bf16(input(lane, n)) | nearest_bf16(input(lane, n + 1)) << 16;
            assert_eq!(after.result(Reg::vector(8 + u16::from(n), 1), lane), expected, "{:#x}", input(lane, n));
        }
    }
}
