//! Tests in assembly syntax, from `tests/rules`. `docs/translator.md` gives the format.

use std::{fmt::Write, fs, path::Path};

use fastrand::Rng;
use isa::{File, Reg};

use crate::build::Kernel;
use crate::judge::{self, Translated, assert_none};
use crate::probe::{self, Bench, LANES, LDS_BYTES, Place, Probe, SCC, State};

const RANDOM_RUNS: usize = 8;

struct Case<'a> {
    /// From its first line up to its expectation.
    head: &'a str,
    expected: &'a str,
    probe: Probe,
}

fn directives<'a>(text: &'a str, name: &str) -> impl Iterator<Item = &'a str> {
    let prefix = format!("; {name}:");
    text.lines().filter_map(move |line| line.strip_prefix(&prefix)).map(str::trim)
}

fn number(text: &str) -> u64 {
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
    parsed.unwrap_or_else(|_| panic!("{text:?} is no number"))
}

fn register(text: &str) -> Reg {
    let file = match text {
        "scc" => return SCC,
        "vcc" => return Reg::VCC,
        "exec" => return Reg::EXEC,
        "m0" => return Reg::M0,
        _ if text.starts_with('s') => File::Scalar,
        _ if text.starts_with('v') => File::Vector,
        _ => File::Accumulator,
    };
    let range = text[1..].trim_matches(['[', ']']);
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    Reg::new(file, number(first) as u16, (number(last) - number(first) + 1) as u8)
}

fn parse(text: &str, number_in_file: usize) -> Case<'_> {
    let (head, expected) = text.split_at(text.find("; expect:").unwrap_or(text.len()));
    let mut kernel = Kernel { vgprs: 48, sgprs: 48, ..Kernel::new(&format!("case{number_in_file}"), head) };
    let mut place = Place::Kernel;
    for setting in directives(head, "kernel").flat_map(|line| line.split(", ")) {
        match setting.split_once(' ') {
            Some((count, "vgprs")) => kernel.vgprs = number(count) as u16,
            Some((count, "agprs")) => kernel.agprs = number(count) as u16,
            Some((count, "sgprs")) => kernel.sgprs = number(count) as u16,
            Some((count, "work-items")) => kernel.largest_workgroup = number(count) as u32,
            Some((count, "private")) => kernel.private = number(count) as u32,
            Some(("dynamic", "stack")) => kernel.dynamic_stack = true,
            Some(("in", "callee")) => place = Place::Callee,
            Some(("in", "export")) => place = Place::Exported,
            _ => kernel.directives += &format!(".amdhsa_{setting}\n"),
        }
    }
    let dead: Vec<_> = directives(head, "dead").flat_map(|line| line.split(", ")).map(register).collect();
    let live = Probe::registers(&kernel).filter(|reg| !dead.iter().any(|dead| dead.overlaps(*reg))).collect();
    Case { head, expected, probe: Probe { kernel, live, place } }
}

/// A register's value in each of its dwords: `5`, `lane`, `16*lane`, or the address of the data, as `data` or `buffer`.
fn assign(state: &mut State, assignment: &str, data: u64) {
    let (name, value) = assignment.split_once('=').unwrap();
    let reg = register(name);
    state.set(reg, |lane, n| match value {
        "data" | "buffer" => [data as u32, (data >> 32) as u32, 1024, 0x20000][usize::from(n)],
        "lane" => lane as u32,
        _ if value.ends_with("*lane") => number(value.trim_end_matches("*lane")) as u32 * lane as u32,
        _ if value.starts_with("lane+") => number(&value[5..]) as u32 + lane as u32,
        _ if reg.file == File::Scalar => (number(value) >> (32 * n)) as u32,
        _ => number(value) as u32,
    });
}

/// `v1=5` in every lane, `v1@3=5` in one, or `lds@16=5` at a byte address.
fn check(state: &mut State, claim: &str) -> Result<(), String> {
    let (name, value) = claim.split_once('=').unwrap();
    let (name, at) = name.split_once('@').map_or((name, None), |(name, at)| (name, Some(number(at) as usize)));
    let mut lanes = at.map_or(0..LANES, |lane| lane..lane + 1).map(|lane| match name {
        "lds" => u64::from(*state.lds(lane / 4)),
        _ => (0..register(name).count).map(|n| u64::from(state.result(register(name).nth(n), lane)) << (32 * n)).sum(),
    });
    lanes
        .find(|&actual| actual != number(value))
        .map_or(Ok(()), |actual| Err(format!("{claim}, but it is {actual:#x}")))
}

/// In LDS each 16 bits hold their own number, and in the data each dword 0x1000 more than its own.
fn start_state(rng: &mut Rng) -> State {
    let mut state = State::random(rng);
    (0..LDS_BYTES as u32 / 4).for_each(|n| *state.lds(n as usize) = (2 * n + 1) << 16 | (2 * n));
    state.data().iter_mut().zip(0x1000..).for_each(|(word, value)| *word = value);
    state.set(Reg::EXEC, |_, _| !0);
    state
}

fn run(case: &Case, guest: &mut Bench, host: &mut Bench) -> Result<(), String> {
    let (mut rng, data) = (Rng::with_seed(1), guest.data_address());
    let mut compare = |state: &State| {
        probe::compare([guest, host], &case.probe.kernel.name, state, None).map_err(|stop| stop.to_string())?
    };
    let given: Vec<_> = directives(case.head, "given").flat_map(str::split_whitespace).collect();
    for line in directives(case.head, "run") {
        let ((inputs, claims), mut state) = (line.split_once("=>").unwrap(), start_state(&mut rng));
        given.iter().copied().chain(inputs.split_whitespace()).for_each(|input| assign(&mut state, input, data));
        let mut result = compare(&state)?;
        claims.split_whitespace().try_for_each(|claim| check(&mut result, claim))?;
    }
    for round in 0..RANDOM_RUNS {
        let mut state = start_state(&mut rng);
        state.set(Reg::EXEC, |_, _| [0, !0, rng.u32(..)][round.min(2)]);
        given.iter().for_each(|input| assign(&mut state, input, data));
        compare(&state)?;
    }
    Ok(())
}

/// The translation as the file should show it.
fn expectation(case: &Case, input: &[u8], output: &Translated) -> String {
    let kernel = output.report.kernels.iter().find(|kernel| kernel.name == case.probe.kernel.name).unwrap();
    if let Some(refusal) = &kernel.refusal {
        return format!("; expect: refused, since {}\n", refusal.reason);
    }
    let (before, after) = (probe::listing(input, &case.probe), probe::listing(&output.image, &case.probe));
    let mut text = format!("; expect: {} instructions for {}", after.len(), before.len());
    if kernel.added_private > 0 {
        write!(text, ", {} more bytes of scratch", kernel.added_private).unwrap();
    }
    after.iter().fold(text + "\n", |text, line| text + ";   " + line + "\n")
}

fn run_file(path: &Path, faults: &mut Vec<String>) {
    let text = fs::read_to_string(path).unwrap();
    let mut starts: Vec<_> = text.match_indices("; case:").map(|(at, _)| at).collect();
    let preamble = &text[..starts[0]];
    starts.push(text.len());
    let cases: Vec<_> = starts.windows(2).enumerate().map(|(n, span)| parse(&text[span[0]..span[1]], n)).collect();
    let [guest, host] = ["from", "to"].map(|name| directives(preamble, name).next().expect("a file names its pair"));

    let input = probe::object(guest, &cases.iter().map(|case| &case.probe).collect::<Vec<_>>());
    assert_none(
        &judge::findings(&input).iter().map(|finding| format!("{}: {finding}", path.display())).collect::<Vec<_>>(),
    );
    let output = judge::translate(&input, host);
    let (mut before, mut after) = (Bench::new(guest, &input), Bench::new(host, &output.image));
    let (blesses, mut blessed) = (std::env::var_os("RJITSU_BLESS").is_some(), preamble.to_owned());
    for case in &cases {
        let actual = expectation(case, &input, &output);
        let mut fault =
            |what| faults.push(format!("{}: {}\n{what}", path.display(), case.head.lines().next().unwrap()));
        if actual.trim_end() != case.expected.trim_end() && !blesses {
            fault(format!("RJITSU_BLESS=1 would make it\n{actual}"));
        }
        if !actual.starts_with("; expect: refused") || directives(case.head, "run").next().is_some() {
            run(case, &mut before, &mut after).unwrap_or_else(fault);
        }
        write!(blessed, "{}\n{actual}\n", case.head.trim_end()).unwrap();
    }
    if blesses {
        fs::write(path, blessed.trim_end().to_owned() + "\n").unwrap();
    }
}

#[test]
fn rule_files_run_right_and_translate_as_recorded() {
    let (folder, mut faults) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rules"), Vec::new());
    let count = fs::read_dir(folder).unwrap().map(|entry| run_file(&entry.unwrap().path(), &mut faults)).count();
    assert!(count > 0);
    assert_none(&faults);
}
