//! Whether an import goes on in spite of its doubts: never under `--strict`, and on a terminal only if the user says so.

use std::io::{self, IsTerminal};

use anyhow::ensure;

use super::report::Report;
use super::{Import, doubts};
use crate::show::count;

pub fn refuse_if_strict(import: &Import, report: &Report) -> anyhow::Result<()> {
    let doubts = count(report.doubts.len(), "doubt");
    ensure!(!import.strict || report.doubts.is_empty(), "{doubts} under --strict, so nothing was sent");
    Ok(())
}

/// A script is not asked.
pub fn ask(report: &mut Report) -> anyhow::Result<()> {
    if report.doubts.is_empty() || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(());
    }
    if let Some(figures) = &report.figures {
        eprintln!("{figures}");
    }
    doubts::print(&report.doubts);
    report.has_shown_doubts = true;
    eprint!("Send it all the same? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(["y", "yes"].contains(&&*answer.trim().to_lowercase()), "nothing was sent");
    Ok(())
}
