//! Splits a body into its records or settings, and reads each one.

use std::ops::ControlFlow;

use refold_engine::Weigh;
use refold_platform::Problem;
use refold_platform::http::Submission;
use refold_protocol::{Draft, Elements, FieldError, Invalid, MAX_RECORDS};
use refold_tabular::{FileError, Options, Source, Table};

use super::entries::{Entries, Invalids};

/// Reads one draft, or names all that is wrong with it.
pub trait Read<T>: Fn(Draft<'_>) -> Result<T, Vec<FieldError>> {}
impl<T, F: Fn(Draft<'_>) -> Result<T, Vec<FieldError>>> Read<T> for F {}

impl<T: Weigh> Entries<T> {
    /// One JSON object or an array of them, NDJSON, or with `table`, CSV.
    pub fn read(
        submission: &Submission,
        table: Option<&Options>,
        invalids: Invalids,
        read: impl Read<T>,
    ) -> Result<Self, Problem> {
        // Reading megabytes takes long enough to hold up the other requests on this thread.
        let is_large = submission.body.len() > 256 << 10;
        if is_large {
            tokio::task::block_in_place(|| Self::split(submission, table, invalids, read))
        } else {
            Self::split(submission, table, invalids, read)
        }
    }

    /// One JSON object.
    pub fn read_one(submission: &Submission, invalids: Invalids, read: impl Read<T>) -> Result<Self, Problem> {
        let mut entries = Self::new(invalids);
        entries.push_json(submission.json_text()?, &read)?;
        entries.finish()
    }

    fn split(
        submission: &Submission,
        table: Option<&Options>,
        invalids: Invalids,
        read: impl Read<T>,
    ) -> Result<Self, Problem> {
        let mut entries = Self::new(invalids);
        if submission.is_json() {
            let text = submission.text()?.trim_ascii();
            let objects = match text.starts_with('[') {
                true => serde_json::from_str(text).map(|Elements::<MAX_RECORDS>(elements)| elements),
                false => serde_json::from_str(text).map(|object| vec![object]),
            };
            objects
                .map_err(Submission::malformed)?
                .iter()
                .try_for_each(|object| entries.push_json(object.get(), &read))?;
        } else if submission.is_one_of(&["application/x-ndjson", "application/ndjson", "application/jsonl"]) {
            let lines = submission.text()?.lines().map(str::trim_ascii);
            lines.filter(|line| !line.is_empty()).try_for_each(|line| entries.push_json(line, &read))?;
        } else if let Some(table) = table
            && submission.is_one_of(&["text/csv", "text/tab-separated-values"])
        {
            entries.push_table(
                &submission.body,
                &Options { encoding: submission.charset(), ..table.clone() },
                &read,
            )?;
        } else if table.is_some() {
            return Err(submission.unsupported("application/json, application/x-ndjson or text/csv"));
        } else {
            return Err(submission.unsupported("application/json or application/x-ndjson"));
        }
        entries.finish()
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
            let on_line = |error: FieldError| FieldError {
                detail: format!("{} (line {})", over_http(&error.detail), row.line()),
                ..error
            };
            pushed =
                self.push(row.read(read).map_err(|errors| errors.into_iter().map(on_line).collect()), || row.raw());
            if pushed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        rows.map_err(unreadable_table).and(pushed)
    }
}

fn unreadable_table(error: FileError) -> Problem {
    Problem::field("", Invalid::new("unreadable_table", over_http(&error.to_string())))
}

/// The reader's advice names the flags of `refold import`. Here two of them are query parameters.
fn over_http(advice: &str) -> String {
    let advice = advice
        .replace("--date-order", "the parameter date_order")
        .replace("--decimal-mark", "the parameter decimal_mark");
    if advice.contains(" --") { format!("{advice} (with `refold import`)") } else { advice }
}
