//! Output for people and for pipes.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::Table;
use indicatif::{ProgressBar, ProgressStyle};
use refold_protocol::{Amount, Event, FactFields, Status};
use serde::Serialize;

/// `println!`, but a closed pipe is an error rather than a panic.
macro_rules! say {
    ($($text:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*)))
    };
}
pub(crate) use say;

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub fn json(value: &impl Serialize) -> io::Result<()> {
    let mut out = io::stdout().lock();
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)
}

/// Text from elsewhere, with nothing in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

pub fn table<'a>(
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::UTF8_FULL_CONDENSED).set_header(Vec::from_iter(header));
    table.add_rows(rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(|cell| plain(&cell)))));
    table.to_string()
}

/// A value, or nothing.
pub fn or_blank(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// `1 key`, `3,651 keys`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or_default();
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

/// Why a request that cannot be halved any further was refused.
pub fn too_large_alone(what: &str, bytes: usize) -> String {
    format!(
        "{what} alone makes a request of {}, which is refused as too large; \
         if a proxy is in front of ingest, raise its limit (nginx: client_max_body_size)",
        count(bytes, "byte")
    )
}

/// Draws on standard error, and only if that is a terminal.
pub fn progress(length: u64, doing: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} {eta}").expect("a valid template");
    ProgressBar::new(length).with_style(style).with_message(doing)
}

pub fn event(event: &Event) -> String {
    let fields = &event.fields;
    let figures = [
        fields.day.map(|day| day.to_string()),
        fields.close.map(|close| format!("close {close}")),
        fields.opening.map(|opening| format!("opening {opening}")),
        fields.threshold.flatten().map(|threshold| format!("threshold {threshold}")),
        fields.conflicts.as_ref().filter(|ids| !ids.is_empty()).map(|ids| format!("conflicts {ids:?}")),
    ];
    let figures = figures.into_iter().flatten().chain(money(fields)).collect::<Vec<_>>().join("  ");
    let key = event.key();
    let subject = if event.kind.fact().is_of_item() { key.item.to_string() } else { key.to_string() };
    format!("#{:<3} v{:<2} {:<18} {subject}  {figures}", event.sequence, event.version, event.kind)
}

/// What an event says of a value or an item. Flows of zero are left out.
fn money(fields: &FactFields) -> impl Iterator<Item = String> {
    let flow = |name, amount: Option<Amount>| amount.filter(|it| it.minor() != 0).map(|it| format!("{name} {it}"));
    let is_blocked_item = fields.method.is_some() && fields.status == Some(Status::Blocked);
    let figures = [
        fields.quantity.map(|quantity| format!("quantity {quantity}")),
        fields.value.map(|value| format!("value {value}")),
        flow("received", fields.received_value),
        flow("issued", fields.issued_value),
        flow("adjusted", fields.adjusted_value),
        flow("true-up", fields.true_up),
        flow("revalued", fields.revalued),
        (fields.estimated == Some(true)).then(|| "estimated".into()),
        fields.opening_value.zip(fields.currency).map(|(value, currency)| format!("value {value} {currency}")),
        fields.method.map(|method| method.to_string()),
        is_blocked_item.then(|| "blocked".into()),
    ];
    figures.into_iter().flatten()
}
