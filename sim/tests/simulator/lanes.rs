//! Moving values between lanes, as LLVM's and AMD's guides describe each pattern.

use crate::support::Snippet;

const OLD: u32 = 999;

/// With `OLD` in `v0` and the lane's number in `v1`, checks what `code` leaves in each lane of `v0`.
#[track_caller]
fn check(gpu: &str, lanes: usize, code: &str, expected: impl Fn(u32) -> u32) {
    let registers = Snippet::new(gpu, code).lanes(lanes).uniform(&[OLD]).input(|lane| lane).run();
    assert_eq!(registers[0], (0..lanes as u32).map(expected).collect::<Vec<_>>(), "{code}");
}

#[test]
fn dpp_patterns() {
    let dpp = |control: &str, expected: &dyn Fn(u32) -> u32| {
        check("gfx942", 64, &format!("v_mov_b32_dpp v0, v1 {control}"), expected)
    };
    dpp("quad_perm:[1,3,0,0]", &|lane| lane / 4 * 4 + [1, 3, 0, 0][lane as usize % 4]);
    dpp("row_shl:3", &|lane| if lane % 16 < 13 { lane + 3 } else { OLD });
    dpp("row_shr:3 bound_ctrl:1", &|lane| if lane % 16 >= 3 { lane - 3 } else { 0 });
    dpp("row_ror:3", &|lane| lane / 16 * 16 + (lane + 13) % 16);
    dpp("wave_shl:1", &|lane| if lane < 63 { lane + 1 } else { OLD });
    dpp("wave_shr:1", &|lane| if lane > 0 { lane - 1 } else { OLD });
    dpp("wave_rol:1", &|lane| (lane + 1) % 64);
    dpp("wave_ror:1", &|lane| (lane + 63) % 64);
    dpp("row_mirror", &|lane| lane / 16 * 16 + 15 - lane % 16);
    dpp("row_half_mirror bank_mask:0x5", &|lane| if lane % 8 < 4 { lane / 8 * 8 + 7 - lane % 8 } else { OLD });
    dpp("row_bcast:15 row_mask:0xa", &|lane| [OLD, 15, OLD, 47][lane as usize / 16]);
    dpp("row_bcast:31 row_mask:0xc", &|lane| if lane >= 32 { 31 } else { OLD });
    check("gfx1100", 32, "v_mov_b32_dpp v0, v1 row_xmask:5", |lane| lane ^ 5);
    check("gfx1100", 32, "v_mov_b32_dpp v0, v1 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7);
}

#[test]
fn an_inactive_lane_is_no_source_unless_fetched() {
    for (modifier, value) in [("", OLD), ("bound_ctrl:1", 0), ("fi:1", 1)] {
        let code = format!("s_mov_b32 exec_lo, 1; v_mov_b32_dpp v0, v1 row_shl:1 {modifier}");
        check("gfx1030", 32, &code, |lane| if lane == 0 { value } else { OLD });
    }
}

#[test]
fn swizzles_and_permutes() {
    check("gfx942", 64, "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,4)", |lane| lane ^ 4);
    check("gfx942", 64, "ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,8,3)", |lane| lane / 8 * 8 + 3);
    check("gfx942", 64, "ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,3,2,1,0)", |lane| lane ^ 3);
    check("gfx942", 64, "ds_swizzle_b32 v0, v1 offset:swizzle(ROTATE,0,5)", |lane| lane / 32 * 32 + (lane + 5) % 32);
    check("gfx942", 64, "ds_swizzle_b32 v0, v1 offset:swizzle(FFT,0)", |lane| {
        lane / 32 * 32 + (lane.reverse_bits() >> 27)
    });
    check("gfx942", 64, "v_lshlrev_b32 v2, 2, v1; ds_permute_b32 v0, v2, v1 offset:12", |lane| (lane + 61) % 64);
}

#[test]
fn permlanes() {
    let selectors = "s_mov_b32 s4, 0x89abcdef; s_mov_b32 s5, 0x01234567";
    check("gfx1100", 64, &format!("{selectors}; v_permlane16_b32 v0, v1, s4, s5"), |lane| lane ^ 15);
    check("gfx1100", 64, &format!("{selectors}; v_permlanex16_b32 v0, v1, s4, s5"), |lane| lane ^ 31);
    check("gfx1100", 64, "v_permlane64_b32 v0, v1", |lane| lane ^ 32);
    check("gfx1100", 32, "v_permlane64_b32 v0, v1", |_| OLD);
    check("gfx950", 64, "v_permlane32_swap_b32 v0, v1", |lane| if lane >= 32 { lane - 32 } else { OLD });
    check("gfx950", 64, "v_permlane16_swap_b32 v1, v0", |lane| if lane & 16 == 0 { lane + 16 } else { OLD });
    check("gfx1250", 32, "v_permlane_down_b32 v0, v1, 3, 8", |lane| if lane % 8 < 5 { lane + 3 } else { lane });
    check("gfx1250", 32, "v_permlane_bcast_b32 v0, v1, 11, 8", |lane| lane / 8 * 8 + 3);
}

#[test]
fn transposed_reads() {
    // Each lane stores its own number in the high bits of each element, and the element's position in the low bits.
    let read = |gpu, bytes: u32, bits: u32, text: &str| {
        let word = |lane: u32, word: u32| {
            (0..32 / bits).map(|n| (lane % 32 * 8 + word * 32 / bits + n) << (n * bits)).sum::<u32>()
        };
        let code = format!("v_lshlrev_b32 v4, 4, v63; ds_write_b128 v4, v[0:3]; {text}");
        let registers =
            (0..4).fold(Snippet::new(gpu, &code), |snippet, row| snippet.input(|lane| word(lane, row))).run();
        // Lane 27's elements, as the lanes and positions that they came from.
        let elements = (0..bytes * 8 / bits).map(|n| registers[(n * bits / 32) as usize][27] >> (n * bits % 32) & 0xff);
        elements.map(|element| (element / 8, element % 8)).collect::<Vec<_>>()
    };
    assert_eq!(read("gfx950", 8, 16, "ds_read_b64_tr_b16 v[0:1], v4"), [18, 22, 26, 30].map(|lane| (lane, 3)));
    assert_eq!(
        read("gfx950", 8, 8, "ds_read_b64_tr_b8 v[0:1], v4"),
        [17, 19, 21, 23, 25, 27, 29, 31].map(|lane| (lane, 3))
    );
    assert_eq!(
        read("gfx1250", 16, 16, "ds_load_tr16_b128 v[0:3], v4"),
        [24, 25, 26, 27, 28, 29, 30, 31].map(|lane| (lane, 3))
    );
    assert_eq!(
        read("gfx1250", 8, 8, "ds_load_tr8_b64 v[0:1], v4"),
        [20, 21, 22, 23, 28, 29, 30, 31].map(|lane| (lane, 3))
    );
}
