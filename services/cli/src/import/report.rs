//! What an import found and did.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use indicatif::HumanCount;
use refold_protocol::{Commit, Key, Outcome, Sequence};
use serde::Serialize;

use super::Import;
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
        let name = |path: &std::path::PathBuf| {
            if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() }
        };
        let files = import.files.iter().map(|path| FileReport { name: name(path), ..FileReport::default() }).collect();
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
            self.findings().try_for_each(|line| say!("{}", plain(&line)))?;
        }
        self.error.iter().for_each(|error| eprintln!("refold: {}", plain(error)));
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

    fn findings(&self) -> impl Iterator<Item = String> {
        let of_files = self.files.iter().flat_map(|file| {
            let unused = (!file.unused_columns.is_empty())
                .then(|| format!("unused columns: {}", file.unused_columns.join(", ")));
            file.notes.iter().cloned().chain(unused).map(|note| format!("{}: {note}", file.name))
        });
        let outcomes = self
            .outcomes
            .iter()
            .filter(|(_, number)| **number > 0)
            .map(|(outcome, number)| format!("{} {outcome}", HumanCount(*number)));
        let outcomes = Some(outcomes.collect::<Vec<_>>().join(", ")).filter(|outcomes| !outcomes.is_empty());
        let blocked: Vec<_> = self.blocked.iter().take(10).map(Key::to_string).collect();
        let finished = self.error.is_none();
        let lines = [
            (
                self.numbered > 0,
                format!(
                    "Numbered {} with a repeated id; {} of them repeat an earlier row exactly.",
                    count(self.numbered, "row"),
                    HumanCount(self.numbered_exact)
                ),
            ),
            (
                self.exact_repeats > 0,
                format!(
                    "{} repeated an earlier row exactly, and counted once. If they are separate movements, give --number-repeats.",
                    count(self.exact_repeats, "row")
                ),
            ),
            (
                self.vanished > 0 && finished,
                format!("{} vanished from the export: cancelled.", count(self.vanished, "movement")),
            ),
            (
                !blocked.is_empty(),
                format!("{} blocked by conflicts: {}", count(self.blocked.len(), "key"), blocked.join(", ")),
            ),
            (
                finished || self.sent > 0,
                format!(
                    "Read {}: {}.",
                    count(self.rows, "row"),
                    outcomes.unwrap_or(format!("{} sent", HumanCount(self.sent)))
                ),
            ),
            (self.dry_run && finished, "This was a dry run: nothing was stored.".into()),
        ];
        of_files.chain(lines.into_iter().filter(|(applies, _)| *applies).map(|(_, line)| line))
    }
}
