//! `refold demo`: the worked example, told through the real services or through the engine alone.

mod crash;
mod example;
mod inspect;
mod warehouse;

use std::net::Ipv4Addr;
use std::path::PathBuf;

use refold_engine::{Memory, Rules};
use refold_platform::cluster::Cluster;
use refold_platform::signing::Secret;
use refold_protocol::{CommitMark, Event, Facts, Instant};
pub use warehouse::fill;

use self::example::Step;
use self::inspect::{expect, table, viewed};
use crate::client::Client;
use crate::serve::{Stack, StackOptions};
use crate::show::{self, say};
use crate::verify::Verdict;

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
        let url = cluster.url("postgres");
        let mut options = StackOptions::default();
        // The crash demo brings its own workers.
        options.ingest.rerun_workers = 0;
        let listeners = Stack::bind(Ipv4Addr::LOCALHOST.into(), 0)?;
        let database = url.as_str().into();
        let stack = Stack::start(listeners, &database, &database, Secret::generate(), options).await?;
        let told =
            if self.crash { crash::tell(&stack.client, &url).await } else { through_services(&stack.client).await };
        stack.drain().await;
        told
    }
}

fn in_memory() -> anyhow::Result<()> {
    let mut ledger = Memory::default();
    let mut sequence = 0;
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
