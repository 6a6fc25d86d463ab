//! Moves between lanes, between registers chosen at run time, and between vector and scalar registers.

use isa::{Flags, Role};

use super::dpp::Shuffle;
use super::write_lanes;
use crate::emulator::waits::Span;
use crate::emulator::wave::{M0, Row, Wave, lanes_in};
use crate::ops::operand::{Scalar, Site};
use crate::ops::salu::relative_offsets;
use crate::ops::{Run, nothing, run};
use crate::stop::{Fault, Reason};

/// `None` if the instruction is not one of these.
pub(super) fn compile(site: &Site, name: &str) -> Option<Result<Run, Fault>> {
    Some(match name {
        "readlane_b32" | "readfirstlane_b32" => read_lane(site),
        "writelane_b32" => write_lane(site),
        "permlane64_b32" if site.setting.wave32 => nothing(),
        "permlane64_b32" => permute(site, [true, false], |lane, _| lane ^ 32),
        "permlane16_b32" | "permlanex16_b32" | "permlane16_var_b32" | "permlanex16_var_b32" => permute_rows(site, name),
        "permlane_bcast_b32" => permute_groups(site, |_, first, width, position| first + position % width),
        "permlane_up_b32" => permute_groups(
            site,
            |lane, first, _, distance| if first + distance <= lane { lane - distance } else { lane },
        ),
        "permlane_down_b32" => {
            permute_groups(
                site,
                |lane, first, width, distance| if lane + distance < first + width { lane + distance } else { lane },
            )
        }
        "permlane_xor_b32" => permute_groups(
            site,
            |lane, first, width, mask| if lane ^ mask < first + width { lane ^ mask } else { lane },
        ),
        "permlane16_swap_b32" => swap_lanes(site, 16),
        "permlane32_swap_b32" => swap_lanes(site, 32),
        "swap_b16" => swap_halves(site),
        "swap_b32" => move_registers(site, |_| [0; 2], true),
        "swaprel_b32" => move_registers(site, relative_offsets("swaprel"), true),
        _ => move_registers(
            site,
            relative_offsets(name.strip_suffix("_b32").filter(|stem| stem.starts_with("movrel"))?),
            false,
        ),
    })
}

fn read_lane(site: &Site) -> Result<Run, Fault> {
    let (source, dest) = (site.rows(Role::Src0)?.first, site.scalar_dest(Role::Vdst)?);
    let selector = site.inst.operand(Role::Src1).map(|_| site.scalar(Role::Src1)).transpose()?;
    run(move |cx| {
        let wave = &mut *cx.wave;
        let lane = selector.map_or(wave.exec().trailing_zeros().into(), |selector| selector.read(wave)) as usize
            % wave.lanes();
        dest.write(wave, wave.vgprs[source][lane].into());
        Ok(())
    })
}

fn write_lane(site: &Site) -> Result<Run, Fault> {
    let (source, selector, dest) = (site.scalar(Role::Src0)?, site.scalar(Role::Src1)?, site.rows(Role::Vdst)?.first);
    run(move |cx| {
        let lane = selector.read(cx.wave) as usize % cx.wave.lanes();
        cx.wave.vgprs[dest][lane] = source.read(cx.wave) as u32;
        Ok(())
    })
}

fn permute(
    site: &Site,
    [fetch_inactive, zero_fill]: [bool; 2],
    source_of: impl Fn(usize, &Wave) -> usize + 'static,
) -> Result<Run, Fault> {
    let (source, dest) = (site.rows(Role::Src0)?.first, site.rows(Role::Vdst)?.first);
    run(move |cx| {
        let mut shuffle = Shuffle::new(|lane| Some(source_of(lane, cx.wave)));
        (shuffle.fetch_inactive, shuffle.zero_fill) = (fetch_inactive, zero_fill);
        let (exec, mut values) = (cx.wave.exec(), Row::ZERO);
        shuffle.gather(exec, &cx.wave.vgprs[source], &mut values);
        write_lanes(cx.wave, dest, &values, shuffle.writes(exec));
        Ok(())
    })
}

/// Each lane picks one of the 16 in its own row, or in the neighbouring row.
fn permute_rows(site: &Site, name: &str) -> Result<Run, Fault> {
    let other_row = if name.starts_with("permlanex") { 16 } else { 0 };
    let controls = [site.bit(Role::OpSel, 0), site.bit(Role::OpSel, 1)];
    let in_row = move |lane: usize, position: u64| (lane & !15 ^ other_row) + position as usize % 16;
    if name.contains("_var_") {
        let selectors = site.rows(Role::Src1)?.first;
        return permute(site, controls, move |lane, wave| in_row(lane, wave.vgprs[selectors][lane].into()));
    }
    let selectors: [Scalar; 2] = [site.scalar(Role::Src1)?, site.scalar(Role::Src2)?];
    permute(site, controls, move |lane, wave| in_row(lane, selectors[lane / 8 % 2].read(wave) >> (lane % 8 * 4)))
}

/// HIP's shuffles. `source_of` gets the lane, the first lane and the width of its group, and the operand.
fn permute_groups(site: &Site, source_of: fn(usize, usize, usize, usize) -> usize) -> Result<Run, Fault> {
    let (operand, width) = (site.scalar(Role::Src1)?, site.scalar(Role::Src2)?);
    permute(site, [true, false], move |lane, wave| {
        let width =
            Some(width.read(wave) as usize).filter(|width| width.is_power_of_two()).unwrap_or(64).min(wave.lanes());
        source_of(lane, lane / width * width, width, operand.read(wave) as usize)
    })
}

/// Exchanges the odd blocks of lanes of the destination with the even blocks of the source. All lanes are read, and
/// the active ones written.
fn swap_lanes(site: &Site, block: usize) -> Result<Run, Fault> {
    let (dest, source) = (site.rows(Role::Vdst)?.first, site.rows(Role::Src0)?.first);
    run(move |cx| {
        let (old_dest, old_source) = (cx.wave.vgprs[dest], cx.wave.vgprs[source]);
        for lane in lanes_in(cx.wave.exec()) {
            let (row, other) = if lane & block != 0 { (dest, &old_source) } else { (source, &old_dest) };
            cx.wave.vgprs[row][lane] = other[lane ^ block];
        }
        Ok(())
    })
}

fn swap_halves(site: &Site) -> Result<Run, Fault> {
    let half = |role| {
        let high = site.inst.reg(role).is_some_and(|reg| reg.part == isa::Part::High);
        site.rows(role).map(|rows| (rows.first, if high { 16 } else { 0 }))
    };
    let halves = [half(Role::Vdst)?, half(Role::Src0)?];
    run(move |cx| {
        for lane in lanes_in(cx.wave.exec()) {
            let [a, b] = halves.map(|(row, shift)| cx.wave.vgprs[row][lane] >> shift);
            halves.into_iter().for_each(|(row, shift)| cx.wave.vgprs[row][lane] ^= ((a ^ b) & 0xffff) << shift);
        }
        Ok(())
    })
}

/// A move or an exchange, between registers whose numbers M0 may add to.
fn move_registers(site: &Site, offsets: fn(u32) -> [usize; 2], swaps: bool) -> Result<Run, Fault> {
    if site.is(Flags::DPP | Flags::DPP8 | Flags::SDWA) {
        return Err(Reason::Unimplemented(format!("{} with DPP or SDWA", site.name())).into());
    }
    let (source, dest) = (site.try_rows(Role::Src0), site.rows(Role::Vdst)?.first);
    let scalar = if source.is_none() { site.scalar(Role::Src0)? } else { Scalar::ZERO };
    run(move |cx| {
        let wave = &mut *cx.wave;
        let [from, to] = offsets(wave.word(M0));
        let (source, dest) = (source.map(|rows| rows.first + from), dest + to);
        source.into_iter().chain([dest]).try_for_each(|row| wave.waits.check(Span::vector(row, 1).masks()))?;
        let (old, new) = (wave.vgprs[dest], source.map_or(Row([scalar.read(wave) as u32; 64]), |row| wave.vgprs[row]));
        write_lanes(wave, dest, &new, wave.exec());
        if let Some(source) = source.filter(|_| swaps) {
            write_lanes(wave, source, &old, wave.exec());
        }
        Ok(())
    })
}
