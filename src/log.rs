//! Messages. They appear amid another program's output, so each names us and goes to stderr.

use std::fmt::{self, Write as _};
use std::io::Write as _;

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// What is shown unless `RJITSU_LOG` says otherwise.
pub const DEFAULT_LEVEL: Level = Level::WARN;

/// Prints a message whatever the filter, in one write so that threads do not mix theirs.
pub fn print(level: Level, message: impl fmt::Display) {
    let label = match level {
        Level::ERROR => "error: ",
        Level::WARN => "warning: ",
        _ => "",
    };
    // A closed stderr is no reason to fail.
    let _ = std::io::stderr().write_all(format!("rjitsu: {label}{message}\n").as_bytes());
}

/// Sends `tracing` events to [`print`]. The subscriber is this library's alone, even in a Rust program.
pub fn start(filter: Targets) {
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(filter).with(Printer));
}

struct Printer;

impl<S: Subscriber> Layer<S> for Printer {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(message, " {name}={value:?}"),
            };
        });
        print(*event.metadata().level(), message);
    }
}
