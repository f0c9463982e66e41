//! What a reconciliation found and did.

use std::io;

use refold_protocol::{Day, Status};
use serde::Serialize;

use super::compare::{Comparison, Difference};
use super::post::Posted;
use crate::changeset;
use crate::show::{self, count, or_blank, plain, say};

const KEPT_FAULTS: usize = 50;

#[derive(Serialize)]
pub struct Report {
    /// Why it stopped, if it did.
    pub error: Option<String>,
    on: Day,
    /// What was concluded about the file.
    pub notes: Vec<String>,
    /// The first faults of its bad lines.
    faults: Vec<String>,
    #[serde(flatten)]
    pub comparison: Option<Comparison>,
    pub posted: Option<Posted>,
}

impl Report {
    pub fn new(on: Day) -> Self {
        Self { error: None, on, notes: Vec::new(), faults: Vec::new(), comparison: None, posted: None }
    }

    pub fn add_faults(&mut self, faults: impl Iterator<Item = String>) {
        self.faults.extend(faults.take(KEPT_FAULTS - self.faults.len()));
    }

    pub fn print(&self, json: bool) -> io::Result<()> {
        if json {
            show::json(self)?;
        } else {
            for line in self.notes.iter().chain(&self.faults) {
                eprintln!("{}", plain(line));
            }
            if let Some(comparison) = &self.comparison {
                print_comparison(comparison, self.on)?;
            }
            if let Some(posted) = &self.posted {
                print_posted(posted)?;
            }
        }
        if let Some(error) = &self.error {
            eprintln!("refold: {}", plain(error));
        }
        Ok(())
    }
}

fn print_comparison(comparison: &Comparison, on: Day) -> io::Result<()> {
    let Comparison { agreeing, empty, blocked, differences, only_in_file, only_in_ledger } = comparison;
    for (title, rows) in
        [("Differences", differences), ("Only in the file", only_in_file), ("Only in the ledger", only_in_ledger)]
    {
        if !rows.is_empty() {
            let header = ["item", "location", "ledger", "file", "difference"];
            say!("{title}:\n{}", show::table(header, rows.iter().map(cells)))?;
        }
    }
    say!(
        "On {on}: {} in agreement, {} different, {} only in the file, {} only in the ledger.",
        count(*agreeing, "key"),
        differences.len(),
        only_in_file.len(),
        only_in_ledger.len(),
    )?;
    if *blocked > 0 {
        say!("{} blocked, and compared without the movements in conflict.", count(*blocked, "key"))?;
    }
    if *empty > 0 {
        say!("Passed over {} with no stock on one side and no row on the other.", count(*empty, "key"))?;
    }
    Ok(())
}

fn cells(row: &Difference) -> [String; 5] {
    let mark = if row.status == Status::Blocked { " (blocked)" } else { "" };
    [
        row.key.item.to_string(),
        row.key.location.to_string(),
        or_blank(row.ledger) + mark,
        or_blank(row.file),
        row.difference.to_string(),
    ]
}

fn print_posted(posted: &Posted) -> io::Result<()> {
    match &posted.changeset {
        Some(name) if posted.counts > 0 => {
            say!("Posted {}.\n{}", count(posted.counts, "count"), changeset::announcement(name))
        }
        _ => say!("Posted nothing."),
    }
}
