//! `refold replay`: feeds a ledger's history into a fresh ledger, and compares the two. It uses only ingest's API,
//! and only reads the original.

mod compare;
mod feed;
mod input;
mod report;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use refold_api::ServiceName::Ingest;
use refold_api::ingest::Ledger;
use refold_platform::ServeOptions;
use refold_platform::tokens::Token;
use refold_protocol::{Commit, HistoryHeader, LedgerName};
use reqwest::Method;
use serde_json::json;
use url::Url;

use self::input::Input;
use self::report::{Report, ValueCounts};
use crate::client::{Client, Connection};
use crate::show::{self, count, say};
use crate::streams::{History, Snapshot};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 for PASS, 2 for ERROR, and 1 for INCOMPLETE and DRIFT.")]
pub struct Replay {
    /// The ledger to fill. It is made if need be, and must have no commits
    #[arg(long, value_name = "NAME")]
    into: LedgerName,
    /// The last commit to replay [default: the latest]
    #[arg(long, value_name = "COMMIT", value_parser = clap::value_parser!(Commit).range(0..))]
    through: Option<Commit>,
    /// The base URL of the ingest that holds the new ledger [default: the original's]
    #[arg(long, value_name = "URL")]
    into_url: Option<Url>,
    /// A bearer token for the new ledger [default: --token, unless --into-url is given]
    #[arg(long, value_name = "TOKEN")]
    into_token: Option<Token>,
    /// How long to wait for a rerun that the new ledger queues by itself
    #[arg(long, default_value = "600", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    timeout: Duration,
    #[command(flatten)]
    connection: Connection,
}

impl Replay {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut report = Report::new(self.connection.ledger.clone(), self.into.clone());
        if let Err(error) = self.replay(&mut report).await {
            report.errors.push(format!("{error:#}"));
        }
        report.judge();
        // The verdict is in the exit code even if nobody reads the report.
        let _ = if self.connection.json { show::json(&report) } else { say!("{report}") };
        Ok(report.verdict.exit_code().into())
    }

    /// Reads all of the original before it writes anything, so that a refusal leaves no half-filled ledger.
    async fn replay(&self, report: &mut Report) -> anyhow::Result<()> {
        let original = Client::new(self.connection.clone())?;
        let target = Client::new(self.target())?;
        find_empty(&target).await?;

        let mut original_facts = snapshot(&original, self.through).await.context("the original cannot be read")?;
        let through = original_facts.position.commit;
        report.through = Some(through);
        let history = original.get(Ingest, "/history").query("through", through).send().await?;
        let input = Input::read(History::open(history).await?).await?;
        ensure!(
            input.header.commit_id == original_facts.position.commit_id,
            "commit {through} of the original changed while it was read; was its database restored?"
        );
        report.incomplete = input.missing();
        if !report.incomplete.is_empty() {
            return Ok(());
        }

        prepare(&target, &input.header).await?;
        report.counts.valued = input.header.valuation.map(|_| ValueCounts::default());
        feed::feed(&target, input.lines, self.timeout, &mut report.counts).await.with_context(|| {
            format!("stopped after {}; start again with another --into", count(report.counts.commits, "commit"))
        })?;

        let stored = target.ledger().await?.records;
        // How many records a document makes depends on the order in which its revisions came.
        ensure!(
            stored == report.counts.records || report.counts.documents > 0,
            "{} was sent {} and holds {stored}; did something else write to it?",
            self.into,
            count(report.counts.records, "record"),
        );
        let mut replayed_facts = snapshot(&target, None).await?;
        compare::compare_keys(&mut original_facts, &mut replayed_facts, report).await?;
        compare::compare_items(&original, &mut original_facts, &mut replayed_facts, report).await
    }

    /// The original's token is never sent to another server.
    fn target(&self) -> Connection {
        let mut target = Connection { ledger: self.into.clone(), ..self.connection.clone() };
        if let Some(url) = &self.into_url {
            target.ingest_url = url.clone();
            target.token = None;
        }
        target.token = self.into_token.clone().or(target.token);
        target
    }
}

/// The ledger, if it exists. One that has commits is an error.
async fn find_empty(target: &Client) -> anyhow::Result<Option<Ledger>> {
    let ledger = match target.ledger().await {
        Err(error) if error.code() == Some("ledger_not_found") => return Ok(None),
        ledger => ledger.context("the new ledger cannot be read")?,
    };
    ensure!(
        ledger.commit == 0,
        "{} has {} already; --into needs a fresh ledger",
        ledger.name,
        count(ledger.commit, "commit")
    );
    Ok(Some(ledger))
}

/// Makes the ledger, and turns its valuation on. That needs an admin, so one that is ready is left alone.
async fn prepare(target: &Client, HistoryHeader { time_zone, valuation, .. }: &HistoryHeader) -> anyhow::Result<()> {
    let existing = find_empty(target).await?;
    let its_valuation = existing.as_ref().and_then(|ledger| ledger.valuation);
    ensure!(
        its_valuation.is_none() || its_valuation == *valuation,
        "{} values its stock in another way than the original; --into needs a fresh ledger",
        target.connection.ledger
    );
    if existing.is_none_or(|ledger| ledger.time_zone != *time_zone) {
        let making = target.call(Method::PUT, Ingest, "").json(&json!({ "time_zone": time_zone }));
        making.send().await.context("the new ledger cannot be made")?;
    }
    if its_valuation != *valuation {
        let turning_on = target.call(Method::PATCH, Ingest, "").json(&json!({ "valuation": valuation }));
        turning_on.send().await.context("the new ledger's valuation cannot be turned on")?;
    }
    Ok(())
}

async fn snapshot(client: &Client, as_of: Option<Commit>) -> anyhow::Result<Snapshot> {
    let response = client.get(Ingest, "/snapshot").query_if("as_of", as_of).send().await?;
    let mut snapshot = Snapshot::open(response).await?;
    snapshot.spool().await?;
    Ok(snapshot)
}
