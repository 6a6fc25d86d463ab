//! Triton's matrix products from the corpus, against a CPU reference. Triton knows the matrix layouts, the transposed
//! reads and the loads to LDS from sources of its own.

use rjitsu_sim::{Dispatch, Machine, Options};

use crate::support::numbers::{packed, small_numbers};
use crate::support::{dev_dir, entries};

/// Computes one tile, of `size` rows and columns, with the kernel whose file has this name.
fn multiply(gpu: &str, name: &str, ty: &str, size: usize, waves: usize) {
    // The FP4 kernels have their depth built in.
    let depth = if ty == "fp4" { 4096 } else { 512 };
    let prefix = format!("triton-gemm-{name}.lds");
    let find =
        |path: std::path::PathBuf| Some((path.file_stem()?.to_str()?.strip_prefix(&prefix)?.parse().ok()?, path));
    let (lds, path) = entries(&dev_dir().join("corpus").join(gpu)).into_iter().find_map(find).expect(&prefix);
    let mut machine = Machine::new(gpu.parse().unwrap(), Options::default()).unwrap();
    let kernel = machine.load(&std::fs::read(path).unwrap()).unwrap().kernels().next().unwrap().1;

    let (a, b, bias) = (small_numbers(size * depth, 1), small_numbers(size * depth, 2), small_numbers(size, 3));
    // The kernels with scales round before they add the bias, so they get none.
    let bias = if matches!(ty, "fp4" | "fp8" | "i8") { vec![0; size] } else { bias };
    // A power of two for each 32 elements of a row, or for the whole row.
    let exponent = |row: usize, k: usize, side: usize| match ty {
        "fp4" => (row * 7 + k / 32 * 3 + side) % 4,
        "fp8" | "i8" => (row + side) % 3,
        _ => 0,
    };
    let result = if matches!(ty, "f16" | "f32") { ty } else { "bf16" };
    let scaled = |values: &[i64], side| -> Vec<i64> {
        values.iter().enumerate().map(|(index, value)| value << exponent(index / depth, index % depth, side)).collect()
    };
    let (rows, columns) = (scaled(&a, 0), scaled(&b, 1));
    let expected = rows.chunks(depth).flat_map(|row| {
        columns
            .chunks(depth)
            .zip(&bias)
            .map(|(column, bias)| row.iter().zip(column).map(|(x, y)| x * y).sum::<i64>() + bias)
    });
    let expected = packed(expected, result, gpu);

    let [a, b] = [&a, &b].map(|values| machine.upload(&packed(values.iter().copied(), ty, gpu)));
    let (bias, c) = (machine.upload(&packed(bias.iter().copied(), result, gpu)), machine.allocate(expected.len()));
    let [scale_a, scale_b] = [0, 1].map(|side| {
        let blocks =
            (0..size * depth / 32).map(|block| 127 + exponent(block / (depth / 32), block * 32 % depth, side) as i64);
        let rows = (0..size).map(|row| 1 << exponent(row, 0, side));
        machine.upload(&if ty == "fp4" { packed(blocks, "i8", gpu) } else { packed(rows, "f32", gpu) })
    });
    // Sizes, then the strides of A and B, those of C, and those of the scales.
    let (k, whole) = (if ty == "fp4" { depth / 2 } else { depth }, size * size);
    let (pointers, numbers) = match ty {
        "fp4" => (vec![a, b, c, scale_a, scale_b], vec![size, size, k, k, k, whole, size, depth / 32, depth / 32]),
        "fp8" | "i8" => (vec![a, b, scale_a, scale_b, bias, c], vec![size, size, k, k, k, size]),
        _ => (vec![a, b, bias, c], vec![size, size, k, k, k, whole, size]),
    };
    let numbers = numbers.into_iter().flat_map(|number| (number as u32).to_le_bytes());
    let kernargs: Vec<u8> = pointers.into_iter().flat_map(u64::to_le_bytes).chain(numbers).collect();

    let items = waves * if gpu.starts_with("gfx9") { 64 } else { 32 };
    let dispatch = Dispatch {
        grid: [items as u32, 1, 1],
        workgroup: [items as u16, 1, 1],
        kernargs: &kernargs,
        dynamic_lds: lds,
        ..Dispatch::default()
    };
    machine.run(kernel, &dispatch).unwrap_or_else(|stop| panic!("{stop}"));
    let wrong =
        machine.read(c, expected.len()).unwrap().iter().zip(&expected).filter(|(got, wanted)| got != wanted).count();
    assert_eq!(wrong, 0, "wrong bytes from {name} on {gpu}");
}

#[test]
fn products_of_each_type_on_each_matrix_unit() {
    for gpu in ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201", "gfx1250"] {
        multiply(gpu, "f16-64", "f16", 64, 4);
        multiply(gpu, "bf16-128", "bf16", 128, 4);
        multiply(gpu, "f32-64", "f32", 64, 4);
        multiply(gpu, "i8", "i8", 128, 4);
    }
}

#[test]
fn fp8_products_of_both_kinds() {
    ["gfx942", "gfx950", "gfx1201", "gfx1250"].into_iter().for_each(|gpu| multiply(gpu, "fp8", "fp8", 128, 4));
}

#[test]
fn scaled_fp4_products_and_tiles_that_need_large_lds() {
    for gpu in ["gfx950", "gfx1250"] {
        multiply(gpu, "mxfp4", "fp4", 64, 4);
        multiply(gpu, "mxfp4-256", "fp4", 256, 8);
        multiply(gpu, "f16-256", "f16", 256, 8);
        multiply(gpu, "fp8-256", "fp8", 256, 8);
    }
}
