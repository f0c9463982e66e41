//! What becomes of doubts: they are shown, asked about on a terminal, and refused under `--strict`.

use std::io::{self, IsTerminal};

use anyhow::ensure;
use refold_tabular::{Doubt, DoubtKind};

use super::Import;
use super::report::Report;
use crate::show::{count, plain};

const EXAMPLES: usize = 3;

/// How often something was seen, and the first few times.
#[derive(Default)]
pub struct Examples {
    pub count: u64,
    first: Vec<String>,
}

impl Examples {
    pub fn add(&mut self, example: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.len() < EXAMPLES {
            self.first.push(example());
        }
    }

    /// `None` if it was never seen.
    pub fn into_doubt(self, kind: DoubtKind, cause: String, advice: String) -> Option<Doubt> {
        (self.count > 0).then_some(Doubt { kind, cause, examples: self.first, advice })
    }
}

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
    print(&report.doubts);
    report.has_shown_doubts = true;
    eprint!("Send it all the same? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(["y", "yes"].contains(&&*answer.trim().to_lowercase()), "nothing was sent");
    Ok(())
}

pub fn print(doubts: &[Doubt]) {
    for Doubt { kind, cause, examples, advice } in doubts {
        eprintln!("\nDoubt: {}.", plain(cause));
        for example in examples {
            eprintln!("    {}", plain(example));
        }
        eprintln!("  To settle it: {}. If all is as it should be: --accept {kind}", plain(advice));
    }
}
