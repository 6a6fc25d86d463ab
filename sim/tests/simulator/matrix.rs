//! Matrix instructions that no kernel of the corpus checks. Layouts are the general formulas of AMD's CDNA3 guide,
//! section 7.1.4, and those of its matrix calculator for RDNA.

use crate::support::Snippet;
use crate::support::numbers::{bits_of, packed, small_numbers};

/// Adds a tuple in which each lane holds `value(lane, position)` at each position, and returns its name.
fn add_tuple(
    inputs: &mut Vec<Vec<u32>>,
    gpu: &str,
    ty: &str,
    count: usize,
    value: impl Fn(usize, usize) -> i64,
) -> String {
    inputs.resize(inputs.len().next_multiple_of(2), vec![0; 64]);
    let lanes: Vec<Vec<u8>> =
        (0..64).map(|lane| packed((0..count).map(|position| value(lane, position)), ty, gpu)).collect();
    let (first, registers) = (inputs.len(), lanes[0].len() / 4);
    inputs.extend(
        (0..registers).map(|row| lanes.iter().map(|bytes| u32::from_le_bytes(bytes.as_chunks().0[row])).collect()),
    );
    format!("v[{first}:{}]", first + registers - 1)
}

/// One instruction, and where it keeps its elements.
struct Case<'a> {
    gpu: &'a str,
    lanes: usize,
    /// With `D`, `A` and `B` for the tuples.
    text: String,
    /// Of the result, A and B.
    types: [&'a str; 3],
    /// Blocks, rows and depth.
    size: [usize; 3],
    /// For A and for B, from a lane and a position to a block, a row and k.
    factor: &'a dyn Fn(usize, usize, usize) -> [usize; 3],
    /// Elements of a factor in each lane.
    factor_count: usize,
    /// From a block, a row and a column to a lane and a position.
    result: &'a dyn Fn(usize, usize, usize) -> (usize, usize),
    /// The block of A and the block of B that a block of the result uses.
    sources: &'a dyn Fn(usize) -> [usize; 2],
}

impl Case<'_> {
    fn check(&self) {
        let Self { gpu, lanes, types, size: [blocks, rows, depth], .. } = *self;
        let factors = [1, 2].map(|seed| small_numbers(blocks * rows * depth, seed));
        let addend = small_numbers(blocks * rows * rows, 3);
        let count = blocks * rows * rows / lanes;
        let (mut before, mut after) = (vec![0; 64 * count], vec![0; 64 * count]);
        for (index, &addend) in addend.iter().enumerate() {
            let (block, i, j) = (index / rows / rows, index / rows % rows, index % rows);
            let ((lane, position), [a, b]) = ((self.result)(block, i, j), (self.sources)(block));
            let sum: i64 = (0..depth)
                .map(|k| factors[0][(a * rows + i) * depth + k] * factors[1][(b * rows + j) * depth + k])
                .sum();
            (before[lane * count + position], after[lane * count + position]) = (addend, addend + sum);
        }

        let (mut inputs, mut expected) = (Vec::new(), Vec::new());
        let mut text = self.text.replace(
            'D',
            &add_tuple(&mut inputs, gpu, types[0], count, |lane, position| before[lane * count + position]),
        );
        add_tuple(&mut expected, gpu, types[0], count, |lane, position| after[lane * count + position]);
        for (side, letter) in [" A", " B"].into_iter().enumerate() {
            let tuple = add_tuple(&mut inputs, gpu, types[1 + side], self.factor_count, |lane, position| {
                let [block, row, k] = (self.factor)(side, lane % lanes, position);
                factors[side][(block * rows + row) * depth + k]
            });
            text = text.replacen(letter, &format!(" {tuple}"), 1);
        }
        let snippet = inputs
            .iter()
            .fold(Snippet::new(gpu, &text).lanes(lanes), |snippet, row| snippet.input(|lane| row[lane as usize]));
        for (got, wanted) in snippet.run().iter().zip(&expected) {
            assert_eq!(got[..], wanted[..lanes], "{gpu}: {text}");
        }
    }
}

fn mfma(
    gpu: &str,
    text: &str,
    types: [&str; 3],
    [blocks, rows, depth]: [usize; 3],
    sources: &dyn Fn(usize) -> [usize; 2],
) {
    let per_lane = depth * rows * blocks / 64;
    let height = if types[0] == "f64" { 1 } else { 4 };
    let blocks_at_once = 64usize.div_ceil(rows * rows / height);
    let rows_at_once = 64 / blocks_at_once / rows;
    let groups = rows / (height * rows_at_once);
    Case {
        gpu,
        lanes: 64,
        text: text.into(),
        types,
        size: [blocks, rows, depth],
        factor: &|side, lane, position| {
            // Bytes of the forms with a choice of format come in two runs of 16, half the depth apart.
            let run = if per_lane == 32 && bits_of(types[1 + side]) == 8 { 16 } else { per_lane };
            [
                lane / rows % blocks,
                lane % rows,
                lane / rows / blocks * run + position / run * (depth / 2) + position % run,
            ]
        },
        factor_count: per_lane,
        result: &|block, i, j| {
            // The guide's formula does not cover f64 with several blocks. This is the calculator's.
            let lane = if height == 1 && blocks > 1 {
                j + 4 * block + 16 * i
            } else {
                j + rows * (i / height % rows_at_once + rows_at_once * (block % blocks_at_once))
            };
            (lane, i % height + height * (i / (height * rows_at_once) + groups * (block / blocks_at_once)))
        },
        sources,
    }
    .check();
}

#[test]
fn every_dense_mfma_shape() {
    let shapes = [
        ("f32", "f32", &[[2, 32, 1], [4, 16, 1], [16, 4, 1], [1, 32, 2], [1, 16, 4]][..]),
        ("f32", "f16", &[[2, 32, 4], [4, 16, 4], [16, 4, 4], [1, 32, 8], [1, 16, 16], [1, 32, 16], [1, 16, 32]]),
        ("f32", "bf16", &[[2, 32, 4], [4, 16, 4], [16, 4, 4], [1, 32, 8], [1, 16, 16], [1, 32, 16], [1, 16, 32]]),
        ("i32", "i8", &[[2, 32, 4], [4, 16, 4], [16, 4, 4], [1, 32, 16], [1, 16, 32], [1, 32, 32], [1, 16, 64]]),
        ("f64", "f64", &[[1, 16, 4], [4, 4, 4]]),
    ];
    for (result, ty, sizes) in shapes {
        for &[blocks, rows, depth] in sizes {
            let several = if blocks > 1 { format!("{blocks}b_") } else { String::new() };
            let text = format!("v_mfma_{result}_{rows}x{rows}x{depth}_{several}{ty} D, A, B, D");
            mfma("gfx950", &text, [result, ty, ty], [blocks, rows, depth], &|block| [block; 2]);
        }
    }
    mfma("gfx942", "v_mfma_f32_16x16x8_xf32 D, A, B, D", ["f32", "xf32", "xf32"], [1, 16, 8], &|_| [0; 2]);
    mfma("gfx90a", "v_mfma_f32_16x16x2bf16 D, A, B, D", ["f32", "bf16", "bf16"], [4, 16, 2], &|block| [block; 2]);
    for gpu in ["gfx942", "gfx950"] {
        mfma(gpu, "v_mfma_f32_32x32x16_bf8_fp8 D, A, B, D", ["f32", "bf8", "fp8"], [1, 32, 16], &|_| [0; 2]);
    }
}

#[test]
fn mfma_with_a_choice_of_formats() {
    let formats = ["fp8", "bf8", "fp6", "bf6", "fp4"];
    for (a, b) in [(0, 1), (2, 3), (4, 0), (1, 2), (3, 4)] {
        for [rows, depth] in [[16, 128], [32, 64]] {
            let text = format!("v_mfma_f32_{rows}x{rows}x{depth}_f8f6f4 D, A, B, D cbsz:{a} blgp:{b}");
            mfma("gfx950", &text, ["f32", formats[a], formats[b]], [1, rows, depth], &|_| [0; 2]);
        }
    }
}

#[test]
fn mfma_broadcasts() {
    let check = |fields: &str, sources: &dyn Fn(usize) -> [usize; 2]| {
        mfma(
            "gfx942",
            &format!("v_mfma_f32_16x16x4_4b_f16 D, A, B, D {fields}"),
            ["f32", "f16", "f16"],
            [4, 16, 4],
            sources,
        );
    };
    check("cbsz:2 abid:3", &|block| [3, block]);
    check("blgp:1", &|block| [block, block % 2]);
    check("blgp:2", &|block| [block, block % 2 + 2]);
    check("blgp:3", &|block| [block, (block + 1) % 4]);
    check("blgp:6", &|block| [block, 2]);
}

#[test]
fn wmma_in_waves_of_64() {
    let common = Case {
        gpu: "gfx1100",
        lanes: 64,
        text: "v_wmma_f32_16x16x16_bf16 D, A, B, D".into(),
        types: ["f32", "bf16", "bf16"],
        size: [1, 16, 16],
        factor: &|_, lane, position| [0, lane % 16, position],
        factor_count: 16,
        result: &|_, i, j| (j + 16 * (i % 4), i / 4),
        sources: &|_| [0; 2],
    };
    common.check();
    Case {
        gpu: "gfx1201",
        text: "v_wmma_f16_16x16x16_f16 D, A, B, D".into(),
        types: ["f16"; 3],
        factor: &|_, lane, position| [0, lane % 16, lane / 16 * 4 + position],
        factor_count: 4,
        result: &|_, i, j| (j + 32 * (i / 4 % 2) + 16 * (i / 8), i % 4),
        ..common
    }
    .check();
}

#[test]
fn a_sparse_factor_picks_two_of_each_four() {
    // Each lane of A holds 1, 2, 3, 4, and each of B holds 1 to 8. Index set 1 is the pairs (0, 3) and (1, 2).
    let halves = |values: std::ops::Range<i64>| -> Vec<u32> {
        packed(values, "f16", "").as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
    };
    let inputs = [&[0; 4][..], &halves(1..5), &halves(1..9), &[0b10_01_11_00 << 8]].concat();
    let results = Snippet::new("gfx942", "v_smfmac_f32_16x16x32_f16 v[0:3], v[4:5], v[6:9], v10 abid:1")
        .uniform(&inputs)
        .first_lane();
    assert_eq!(f32::from_bits(results[0]), 4.0 * (1.0 + 2.0 * 4.0 + 3.0 * 6.0 + 4.0 * 7.0));
}
