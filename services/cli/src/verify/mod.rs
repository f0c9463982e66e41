//! `refold verify`: is the view right? It uses only the public API and the oracle, and works while writes continue.

mod check;
mod compare;
mod items;
mod quiesce;
mod repair;
mod report;
mod target;
mod unvalued;

use std::process::ExitCode;
use std::time::Duration;

pub use check::check;
pub use compare::{Drift, drift, item_drift, keys_and_items};
use refold_platform::ServeOptions;
pub use report::{Report, Verdict};
pub use target::Target;
pub use unvalued::take_waiting;

use crate::client::{Client, Connection};
use crate::show::{self, say};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 for PASS, 2 for ERROR, and 1 for INCOMPLETE, DRIFT, BLOCKED and QUALIFIED.")]
pub struct Verify {
    /// What to check
    #[arg(long, value_enum, default_value_t = Target::View)]
    target: Target,
    /// How long to wait for the view to settle, and for items to be valued
    #[arg(long, default_value = "30", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    timeout: Duration,
    /// Also require a still ledger and a drained, paused view. Needs an admin; always resumes
    #[arg(long)]
    quiesce: bool,
    /// Rerun where the ledger is wrong, resync where only the view is, and verify again
    #[arg(long)]
    repair: bool,
    /// With --repair: go on without whatever is lost, and publish what that changes. The reason is kept
    #[arg(long, value_name = "REASON", requires = "repair")]
    accept_loss: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

impl Verify {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let report = match Client::new(self.connection.clone()) {
            Ok(client) => self.report(&client).await,
            Err(error) => Report::failed(self.connection.ledger.clone(), self.target, &error.into()),
        };
        // The verdict is in the exit code even if nobody reads the report.
        let _ = if self.connection.json { show::json(&report) } else { say!("{report}") };
        Ok(report.verdict.exit_code().into())
    }

    async fn report(&self, client: &Client) -> Report {
        let mut repair = repair::Repair::new(client, self.timeout);
        let repaired = if self.repair { repair.run(self.target, self.accept_loss.as_deref()).await } else { Ok(()) };
        let mut report = match self.quiesce {
            true => quiesce::check_at_rest(client, self.target, self.timeout).await,
            false => check(client, self.target, self.timeout).await,
        };
        report.repairs = repair.log;
        report.errors.extend(repaired.err().map(|error| format!("the repair failed: {error:#}")));
        report.judged()
    }
}
