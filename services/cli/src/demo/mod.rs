//! `refold demo`: the worked example, told through the real services or through the engine alone.

mod crash;
mod example;
mod warehouse;

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use refold_engine::{Memory, Rules};
use refold_platform::ServiceName::Consumer;
use refold_platform::cluster::Cluster;
use refold_platform::signing::Secret;
use refold_protocol::{CommitMark, Event, Facts, Instant};
pub use warehouse::fill;

use self::example::Step;
use crate::client::Client;
use crate::serve::{Stack, StackOptions};
use crate::show::{self, or_blank, say};
use crate::streams::Snapshot;
use crate::verify::{self, Target, Verdict};

#[derive(clap::Args)]
pub struct Demo {
    /// Use the engine alone, with no database
    #[arg(long, conflicts_with = "crash")]
    memory: bool,
    /// Kill a rerun worker before its commit, and watch another take over
    #[arg(long)]
    crash: bool,
    /// The folder of `postgres` and `initdb` [default: found by itself]
    #[arg(long, value_name = "FOLDER")]
    postgres_bin: Option<PathBuf>,
}

impl Demo {
    pub async fn run(self) -> anyhow::Result<()> {
        if self.memory {
            return in_memory();
        }
        say!("Starting a throwaway PostgreSQL, ingest, relay and consumer.")?;
        let cluster = tokio::task::block_in_place(|| Cluster::throwaway(self.postgres_bin.as_deref()))?;
        let (url, mut options) = (cluster.url("postgres"), StackOptions::default());
        // The crash demo brings its own workers.
        options.ingest.rerun_workers = 0;
        let (listeners, database) = (Stack::bind(Ipv4Addr::LOCALHOST.into(), 0)?, url.as_str().into());
        let stack = Stack::start(listeners, &database, &database, Secret::generate(), options).await?;
        let told =
            if self.crash { crash::tell(&stack.client, &url).await } else { through_services(&stack.client).await };
        stack.drain().await;
        told
    }
}

fn in_memory() -> anyhow::Result<()> {
    let (mut ledger, mut sequence) = (Memory::default(), 0);
    for (step, commit) in example::steps().iter().zip(1..) {
        let (_, changes) = ledger.write(&[step.input()?], Rules::default());
        let mark = CommitMark {
            commit,
            commit_id: Default::default(),
            committed_at: Instant::now(),
            sequence,
            backfill: false,
        };
        let events: Vec<_> = Event::all(&mark, sequence, &changes).collect();
        sequence += events.len() as i64;
        narrate(step, &events, &ledger.facts().into_values().next().unwrap_or_default())?;
    }
    Ok(())
}

async fn through_services(client: &Client) -> anyhow::Result<()> {
    for step in example::steps() {
        let written = step.send(client).await?;
        narrate(&step, &written.events.unwrap_or_default(), &viewed(client).await?)?;
    }
    say!("")?;
    expect(client, Verdict::Pass).await
}

fn narrate(step: &Step, events: &[Event], facts: &Facts) -> std::io::Result<()> {
    say!("\n{}", step.story)?;
    events.iter().try_for_each(|event| say!("  {}", show::event(event)))?;
    if facts.timeline.balances.is_empty() { Ok(()) } else { say!("{}", table(facts)) }
}

fn table(Facts { timeline, .. }: &Facts) -> String {
    let rows = timeline.balances.iter().map(|(day, close)| {
        let crossing = timeline.alerts.on(*day).map(|_| "alert").or(timeline.recoveries.on(*day).map(|_| "recovery"));
        [day.to_string(), close.to_string(), or_blank(crossing)]
    });
    show::table(["day", "close", ""], rows)
}

/// The one key's facts in the consumer's view, once that has caught up.
async fn viewed(client: &Client) -> anyhow::Result<Facts> {
    let response =
        client.get(Consumer, "/snapshot").query("min_sequence", client.ledger().await?.sequence).send().await?;
    Ok(Snapshot::open(response).await?.next().await?.context("the view is empty")?.facts)
}

/// Verifies the view, and fails unless the verdict is the one that the story needs.
async fn expect(client: &Client, verdict: Verdict) -> anyhow::Result<()> {
    let report = verify::check(client, Target::View, std::time::Duration::from_secs(30)).await;
    say!("refold verify: {report}")?;
    ensure!(report.verdict == verdict, "the demo expected another verdict");
    Ok(())
}
