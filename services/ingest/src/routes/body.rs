//! Splits a body into its records or settings, and reads each one.

use std::fmt;
use std::ops::ControlFlow;

use axum::http::StatusCode;
use refold_platform::Problem;
use refold_platform::http::Submission;
use refold_protocol::{Draft, FieldError, Invalid, MAX_RECORDS};
use refold_tabular::{FileError, Options, Source, Table};
use serde::Deserialize;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::store::quarantine::SetAside;

/// Reads one draft, or names all that is wrong with it.
pub trait Read<T>: Fn(Draft<'_>) -> Result<T, Vec<FieldError>> {}
impl<T, F: Fn(Draft<'_>) -> Result<T, Vec<FieldError>>> Read<T> for F {}

pub struct Entries<T> {
    pub valid: Vec<T>,
    pub invalid: Vec<SetAside>,
}

impl<T> Entries<T> {
    fn new() -> Self {
        Self { valid: Vec::new(), invalid: Vec::new() }
    }

    /// One JSON object or an array of them, NDJSON, or CSV.
    pub fn read(submission: &Submission, table: &Options, read: impl Read<T>) -> Result<Self, Problem> {
        // Reading megabytes takes long enough to hold up the other requests on this thread.
        let is_large = submission.body.len() > 256 << 10;
        if is_large {
            tokio::task::block_in_place(|| Self::split(submission, table, read))
        } else {
            Self::split(submission, table, read)
        }
    }

    /// One JSON object.
    pub fn read_one(submission: &Submission, read: impl Read<T>) -> Result<Self, Problem> {
        let mut entries = Self::new();
        entries.push_json(submission.json_text()?, &read)?;
        Ok(entries)
    }

    fn split(submission: &Submission, table: &Options, read: impl Read<T>) -> Result<Self, Problem> {
        let mut entries = Self::new();
        if submission.is_json() {
            let text = submission.text()?.trim_ascii();
            let objects = match text.starts_with('[') {
                true => serde_json::from_str(text).map(|Elements(elements)| elements),
                false => serde_json::from_str(text).map(|object| vec![object]),
            };
            objects
                .map_err(Submission::malformed)?
                .iter()
                .try_for_each(|object| entries.push_json(object.get(), &read))?;
        } else if ["application/x-ndjson", "application/ndjson", "application/jsonl"]
            .contains(&&*submission.media_type())
        {
            let lines = submission.text()?.lines().map(str::trim_ascii);
            lines.filter(|line| !line.is_empty()).try_for_each(|line| entries.push_json(line, &read))?;
        } else if ["text/csv", "text/tab-separated-values"].contains(&&*submission.media_type()) {
            entries.push_table(
                &submission.body,
                &Options { encoding: submission.charset(), ..table.clone() },
                &read,
            )?;
        } else {
            return Err(submission.unsupported("application/json, application/x-ndjson or text/csv"));
        }
        Ok(entries)
    }

    fn push_json(&mut self, json: &str, read: &impl Read<T>) -> Result<(), Problem> {
        let entry = Draft::from_json(json).map_err(|error| vec![error]).and_then(read);
        self.push(entry, || json.to_owned())
    }

    fn push_table(&mut self, text: &[u8], options: &Options, read: &impl Read<T>) -> Result<(), Problem> {
        let mut table = Table::open(Source::Text(text), options).map_err(unreadable_table)?;
        if let Some(header) = table.unused.first() {
            let complaint = format!("is not a field; they are {}", options.subject.fields().join(", "));
            return Err(Problem::field(header, Invalid::about("unknown_field", header, &complaint)));
        }
        let mut pushed = Ok(());
        let rows = table.rows(|row| {
            let on_line =
                |error: FieldError| FieldError { detail: format!("{} (line {})", error.detail, row.line()), ..error };
            pushed =
                self.push(row.read(read).map_err(|errors| errors.into_iter().map(on_line).collect()), || row.raw());
            if pushed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        rows.map_err(unreadable_table).and(pushed)
    }

    fn push(&mut self, entry: Result<T, Vec<FieldError>>, raw: impl FnOnce() -> String) -> Result<(), Problem> {
        let index = self.valid.len() + self.invalid.len();
        match entry {
            _ if index == MAX_RECORDS => return Err(Problem::too_large("a request holds at most 10,000 records")),
            Ok(entry) => self.valid.push(entry),
            Err(errors) => {
                let (raw, errors) = (raw(), errors.into_iter().map(|error| FieldError { index, ..error }).collect());
                let id = Draft::from_json(&raw).ok().and_then(|draft| draft.id());
                self.invalid.push(SetAside { index, id, raw, errors });
            }
        }
        Ok(())
    }

    pub fn refuse_invalid(&mut self) -> Result<(), Problem> {
        if self.invalid.is_empty() {
            return Ok(());
        }
        let errors = self.invalid.drain(..).flat_map(|entry| entry.errors).collect();
        Err(Problem::of_fields(StatusCode::UNPROCESSABLE_ENTITY, "invalid_records", errors))
    }
}

/// The reader's advice names the flags of `refold import`. Here two of them are query parameters.
fn unreadable_table(error: FileError) -> Problem {
    let detail = error
        .to_string()
        .replace("--date-order", "the parameter date_order")
        .replace("--decimal-mark", "the parameter decimal_mark");
    Problem::field("", Invalid::new("unreadable_table", detail.split(". Map one with").next().unwrap_or_default()))
}

/// An array's elements, unparsed. It stops keeping them once there are too many, so that `[0,0,…]` costs no memory.
struct Elements<'a>(Vec<&'a RawValue>);

impl<'de> Deserialize<'de> for Elements<'de> {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Elements<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Self, A::Error> {
        while self.0.len() <= MAX_RECORDS {
            let Some(element) = elements.next_element()? else { return Ok(self) };
            self.0.push(element);
        }
        while elements.next_element::<IgnoredAny>()?.is_some() {}
        Ok(self)
    }
}
