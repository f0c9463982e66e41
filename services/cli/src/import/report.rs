//! What an import found and did.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use indicatif::HumanCount;
use itertools::Itertools;
use refold_protocol::{Commit, Key, Name, Outcome, Sequence};
use refold_tabular::Doubt;
use serde::Serialize;

use super::doubts::Examples;
use super::entry::Place;
use super::figures::Figures;
use super::preview::Preview;
use super::{Import, doubts};
use crate::changeset;
use crate::show::{self, count, plain, say};

const KEPT_FAULTS: usize = 1_000;
const SHOWN_FAULTS: usize = 50;

#[derive(Default, Serialize)]
pub struct Report {
    /// Why it stopped, if it did.
    pub error: Option<String>,
    pub dry_run: bool,
    pub files: Vec<FileReport>,
    pub rows: u64,
    pub bad_lines: u64,
    /// The first of them.
    pub faults: Vec<BadLine>,
    /// Rows with an earlier row's id, revision and content. They count once.
    pub exact_repeats: u64,
    /// Rows that `--number-repeats` gave an id of their own, and those of them that repeat an earlier one exactly.
    pub numbered: u64,
    pub numbered_exact: u64,
    /// Movements that a re-export no longer has.
    pub vanished: u64,
    /// Rows that `--skip` left out, and those that have nothing in or out.
    pub skipped: u64,
    pub empty_rows: u64,
    /// Counts that `--sum-counts` added to another.
    pub summed_counts: u64,
    pub documents: u64,
    /// Known once every file is read.
    #[serde(flatten)]
    pub figures: Option<Figures>,
    pub doubts: Vec<Doubt>,
    #[serde(skip)]
    pub has_shown_doubts: bool,
    /// What the rehearsal has found so far.
    #[serde(skip)]
    pub stale_rows: Examples,
    /// A command line that would probably work, where columns are missing.
    pub suggestion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// Rows that the ledger has just as they are. They are duplicates, and need not be sent.
    pub unchanged: u64,
    pub sent: u64,
    pub outcomes: BTreeMap<Outcome, u64>,
    pub blocked: BTreeSet<Key>,
    /// What `refold revert` takes, if anything was stored.
    pub changeset: Option<Name>,
    pub commit: Option<Commit>,
    pub sequence: Option<Sequence>,
}

#[derive(Default, Serialize)]
pub struct FileReport {
    pub name: String,
    pub unused_columns: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct BadLine {
    pub file: String,
    pub line: u64,
    pub column: Option<String>,
    pub field: String,
    pub cause: String,
}

impl Report {
    pub fn new(import: &Import) -> Self {
        let files = import.files.iter().map(|path| FileReport::new(path)).collect();
        let outcomes = Outcome::ALL.iter().filter(|_| !import.sends_settings()).map(|outcome| (*outcome, 0)).collect();
        let preview = import.preview.then(Preview::default);
        Self { dry_run: import.dry_run, files, outcomes, preview, ..Self::default() }
    }

    /// For a fault that shows only beside other rows, or beside the ledger.
    pub fn bad_entry(&mut self, (file, line): Place, field: &str, cause: String) {
        let file = self.files[file].name.clone();
        self.bad_line(vec![BadLine { file, line, column: None, field: field.into(), cause }]);
    }

    pub fn bad_line(&mut self, faults: Vec<BadLine>) {
        self.bad_lines += 1;
        self.faults.extend(faults.into_iter().take(KEPT_FAULTS - self.faults.len()));
    }

    pub fn place(&self, (file, line): Place) -> String {
        format!("{} line {line}", self.files[file].name)
    }

    pub fn print(&self, json: bool) -> io::Result<()> {
        if json {
            show::json(self)?;
        } else {
            self.print_faults();
            if let Some(preview) = &self.preview {
                preview.print()?;
            }
            for line in self.files.iter().flat_map(FileReport::lines).chain(self.findings()) {
                say!("{}", plain(&line))?;
            }
            if !self.has_shown_doubts {
                doubts::print(&self.doubts);
            }
        }
        if let Some(error) = &self.error {
            eprintln!("refold: {}", plain(error));
        }
        if let Some(command) = self.suggestion.as_ref().filter(|_| !json) {
            eprintln!("This will probably work:\n  {}", plain(command));
        }
        Ok(())
    }

    fn print_faults(&self) {
        for BadLine { file, line, column, field, cause } in self.faults.iter().take(SHOWN_FAULTS) {
            let column = match column {
                Some(header) if header != field => format!(", column {header} ({field})"),
                _ if field.is_empty() => String::new(),
                _ => format!(", column {field}"),
            };
            eprintln!("{}", plain(&format!("{file} line {line}{column}: {cause}")));
        }
        if self.faults.len() > SHOWN_FAULTS {
            eprintln!("…and more. --json lists the first {KEPT_FAULTS}.");
        }
    }

    fn findings(&self) -> Vec<String> {
        let finished = self.error.is_none();
        let mut lines = Vec::new();
        if self.numbered > 0 {
            lines.push(format!(
                "Numbered {} with a repeated id; {} of them repeat an earlier row exactly.",
                count(self.numbered, "row"),
                HumanCount(self.numbered_exact)
            ));
        }
        if self.exact_repeats > 0 {
            lines.push(format!(
                "{} repeated an earlier row exactly, and counted once. \
                 If they are separate movements, give --number-repeats.",
                count(self.exact_repeats, "row")
            ));
        }
        if self.empty_rows > 0 {
            lines.push(format!("{} had nothing in or out.", count(self.empty_rows, "row")));
        }
        if self.summed_counts > 0 {
            lines.push(format!("Added {} to another of the same key and moment.", count(self.summed_counts, "count")));
        }
        if self.vanished > 0 && finished {
            let vanished = count(self.vanished, "movement");
            lines.push(format!("{vanished} vanished from the export: cancelled."));
        }
        if !self.blocked.is_empty() {
            let blocked = count(self.blocked.len(), "key");
            let examples = self.blocked.iter().take(10).join(", ");
            lines.push(format!("{blocked} blocked by conflicts: {examples}"));
        }
        lines.extend(self.figures.as_ref().map(Figures::to_string));
        let mut rows = count(self.rows, "row");
        if self.documents > 0 {
            rows += &format!(" as {}", count(self.documents, "document"));
        }
        if self.preview.is_some() {
            lines.push(format!("Read {rows}, with days in UTC. This was a preview: the ledger was not asked."));
        } else if finished || self.sent > 0 {
            lines.push(format!("Read {rows}: {}.", self.outcomes_in_words()));
        }
        lines.extend(self.changeset.as_ref().map(changeset::announcement));
        if self.dry_run && finished {
            lines.push("This was a dry run: nothing was stored.".into());
        }
        lines
    }

    /// `3 applied, 1 duplicate`. Settings have no outcomes, so they are only `4 sent`.
    fn outcomes_in_words(&self) -> String {
        let occurred = self.outcomes.iter().filter(|(_, number)| **number > 0);
        let words = occurred.map(|(outcome, number)| format!("{} {outcome}", HumanCount(*number))).join(", ");
        if words.is_empty() { format!("{} sent", HumanCount(self.sent)) } else { words }
    }
}

impl FileReport {
    fn new(path: &Path) -> Self {
        let is_stdin = path.as_os_str() == "-";
        let name = if is_stdin { "standard input".into() } else { path.display().to_string() };
        Self { name, ..Self::default() }
    }

    fn lines(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        if !self.unused_columns.is_empty() {
            notes.push(format!("unused columns: {}", self.unused_columns.join(", ")));
        }
        notes.iter().map(|note| format!("{}: {note}", self.name)).collect()
    }
}
