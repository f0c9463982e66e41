//! `refold reconcile`: compares another system's balances with one day's stock, and can store them as counts.

mod compare;
mod flags;
mod post;
mod read;
mod report;

use std::process::ExitCode;

use anyhow::{bail, ensure};
use refold_protocol::Status;

pub use self::flags::Reconcile;
use self::report::Report;
use crate::client::Client;

const DIFFERS: u8 = 1;
const FAILED: u8 = 2;

impl Reconcile {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut report = Report::new(self.on);
        let outcome = self.reconcile(&mut report).await;
        report.error = outcome.err().map(|error| format!("{error:#}"));
        let code = match &report.comparison {
            Some(comparison) if report.error.is_none() && comparison.agrees() => ExitCode::SUCCESS,
            Some(_) if report.error.is_none() => ExitCode::from(DIFFERS),
            _ => ExitCode::from(FAILED),
        };
        match report.print(self.connection.json) {
            // `| head` must not turn differences into success.
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(code),
        }
    }

    async fn reconcile(&self, report: &mut Report) -> anyhow::Result<()> {
        let balances = tokio::task::block_in_place(|| read::read(self, report))?;
        let client = Client::new(self.connection.clone())?;
        let comparison = report.comparison.insert(compare::compare(self, &client, balances).await?);
        if let Some((new, stored)) = comparison.misspelt() {
            let doubt = format!("the file's {new} is spelt almost like the ledger's {stored}; --map makes them one");
            ensure!(!self.post, "{doubt}. Nothing was posted; if it is another key, set it up with PATCH ~/keys first");
            report.notes.push(doubt);
        }
        if self.post {
            let mut differences = comparison.differences.iter();
            if let Some(row) = differences.find(|row| row.status == Status::Blocked) {
                bail!(
                    "{} is blocked, so its difference may come of the conflict; end that first. Nothing was posted",
                    row.key
                );
            }
            post::post(self, &client, comparison, report.posted.insert(Default::default())).await?;
        }
        Ok(())
    }
}
