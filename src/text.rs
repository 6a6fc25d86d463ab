//! Makes text that came from input files safe to show.

use std::fmt::{self, Display, Write};

/// Displays its text with every character that a terminal would act on, or not show, escaped.
pub struct Inert<T>(pub T);

impl<T: Display> Display for Inert<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '\\' | '\'' | '"' => out.write_char(c),
            _ => write!(out, "{}", c.escape_debug()),
        })
    }
}

/// A function's name as its author wrote it, or else its symbol.
pub fn demangled(symbol: &str) -> Inert<String> {
    // Without this test, a kernel called `f` would come out as `float`.
    let mangled = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    Inert(mangled.and_then(|name| name.demangle().ok()).unwrap_or_else(|| symbol.to_owned()))
}

/// JSON in plain ASCII. JSON itself escapes only some of the characters that terminals act on.
pub fn ascii_json(value: &serde_json::Value) -> String {
    let mut json = String::new();
    for unit in value.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => json.push(byte.into()),
            _ => json += &format!("\\u{unit:04x}"),
        }
    }
    json
}

/// "1 kernel", "2 kernels".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\x1b[2J\n\u{9b}\u{202e}\x7fé😀'";

    #[test]
    fn controls_are_escaped_and_letters_kept() {
        assert_eq!(Inert(HOSTILE).to_string(), r"a\u{1b}[2J\n\u{9b}\u{202e}\u{7f}é😀'");
    }

    #[test]
    fn json_is_printable_ascii_and_loses_nothing() {
        let json = ascii_json(&HOSTILE.into());
        assert!(json.bytes().all(|byte| byte.is_ascii_graphic()), "{json}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }

    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(demangled("_Z4gemmPfi").to_string(), "gemm(float*, int)");
        assert_eq!(demangled("f").to_string(), "f");
        assert_eq!(demangled("_Z999").to_string(), "_Z999");
    }
}
