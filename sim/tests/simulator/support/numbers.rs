//! Small whole numbers in each element type. The codes follow from the formats' definitions.

/// The exponent bits, mantissa bits and bias of a float. FP8 is of the FNUZ kind on gfx942.
fn format(ty: &str, gpu: &str) -> Option<(u32, u32, i64)> {
    let fnuz = i64::from(gpu == "gfx942");
    Some(match ty {
        "f64" => (11, 52, 1023),
        "f32" | "xf32" => (8, 23, 127),
        "f16" => (5, 10, 15),
        "bf16" => (8, 7, 127),
        "fp8" => (4, 3, 7 + fnuz),
        "bf8" => (5, 2, 15 + fnuz),
        "fp6" => (2, 3, 1),
        "bf6" => (3, 2, 3),
        "fp4" => (2, 1, 1),
        _ => return None,
    })
}

pub fn bits_of(ty: &str) -> usize {
    ty.trim_start_matches(char::is_alphabetic).parse().unwrap()
}

/// A whole number, rounded to nearest even if it has too many bits.
pub fn code_of(value: i64, ty: &str, gpu: &str) -> u64 {
    let Some((exponent_bits, mantissa_bits, bias)) = format(ty, gpu).filter(|_| value != 0) else {
        return value as u64 & u64::MAX >> (64 - bits_of(ty));
    };
    let exponent = value.unsigned_abs().ilog2();
    let significand = (value.abs() as f64 * 2f64.powi(mantissa_bits as i32 - exponent as i32)).round_ties_even() as u64;
    u64::from(value < 0) << (exponent_bits + mantissa_bits)
        | ((((i64::from(exponent) + bias - 1) as u64) << mantissa_bits) + significand)
}

/// Codes end to end, low bits first.
pub fn packed(values: impl IntoIterator<Item = i64>, ty: &str, gpu: &str) -> Vec<u8> {
    let bits: Vec<u8> = values
        .into_iter()
        .flat_map(|value| (0..bits_of(ty)).map(move |bit| (code_of(value, ty, gpu) >> bit & 1) as u8))
        .collect();
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |byte, bit| byte << 1 | bit)).collect()
}

/// Seeded numbers from -3 to 3, which every type holds exactly.
pub fn small_numbers(count: usize, seed: u64) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.i64(-3..=3)).collect()
}
