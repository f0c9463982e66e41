//! What an import found and did.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use indicatif::HumanCount;
use itertools::Itertools;
use refold_protocol::{Commit, Key, Name, Outcome, Sequence};
use serde::Serialize;

use super::Import;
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
        let outcomes = Outcome::ALL.iter().filter(|_| !import.keys).map(|outcome| (*outcome, 0)).collect();
        Self { dry_run: import.dry_run, files, outcomes, ..Self::default() }
    }

    pub fn bad_line(&mut self, faults: Vec<BadLine>) {
        self.bad_lines += 1;
        self.faults.extend(faults.into_iter().take(KEPT_FAULTS - self.faults.len()));
    }

    pub fn place(&self, (file, line): (usize, u64)) -> String {
        format!("{} line {line}", self.files[file].name)
    }

    pub fn print(&self, json: bool) -> io::Result<()> {
        if json {
            show::json(self)?;
        } else {
            self.print_faults();
            for line in self.files.iter().flat_map(FileReport::lines).chain(self.findings()) {
                say!("{}", plain(&line))?;
            }
        }
        if let Some(error) = &self.error {
            eprintln!("refold: {}", plain(error));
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
        if self.vanished > 0 && finished {
            let vanished = count(self.vanished, "movement");
            lines.push(format!("{vanished} vanished from the export: cancelled."));
        }
        if !self.blocked.is_empty() {
            let blocked = count(self.blocked.len(), "key");
            let examples = self.blocked.iter().take(10).join(", ");
            lines.push(format!("{blocked} blocked by conflicts: {examples}"));
        }
        if finished || self.sent > 0 {
            lines.push(format!("Read {}: {}.", count(self.rows, "row"), self.outcomes_in_words()));
        }
        lines.extend(self.changeset.as_ref().map(changeset::announcement));
        if self.dry_run && finished {
            lines.push("This was a dry run: nothing was stored.".into());
        }
        lines
    }

    /// `3 applied, 1 duplicate`. Key settings have no outcomes, so they are only `4 sent`.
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
