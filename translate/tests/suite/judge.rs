//! Translates, and has the static checker read the result.

use rjitsu_translate::{Options, Report};
use verify::{Finding, Rules};

pub struct Translated {
    pub image: Vec<u8>,
    pub report: Report,
}

pub fn is_long_run() -> bool {
    std::env::var_os("RJITSU_LONG").is_some()
}

pub fn findings(image: &[u8]) -> Vec<Finding> {
    verify::check(image, Rules::Strict).expect("the checker must be able to read it").findings
}

/// The output may break a rule only in a function where the input does, and must be its own translation.
pub fn translate_with(input: &[u8], options: &Options) -> Translated {
    let translation = rjitsu_translate::translate(input, options).unwrap_or_else(|error| panic!("{error}"));
    let added = verify::added_findings(input, &translation.image).expect("the checker must be able to read both");
    assert_none(&added.iter().map(ToString::to_string).collect::<Vec<_>>());
    let again = rjitsu_translate::translate(&translation.image, options).unwrap();
    assert!(again.image == translation.image, "a second translation changed the bytes");
    Translated { image: translation.image.into_owned(), report: translation.report }
}

pub fn translate(input: &[u8], host: &str) -> Translated {
    translate_with(input, &Options::new(host.parse().unwrap()))
}

pub fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults:\n\n{}", faults.len(), faults[..faults.len().min(8)].join("\n\n"));
}
