//! `refold demo`: the worked examples, told through the real services or through the engine alone.

mod crash;
mod example;
mod inspect;
mod invoice;
mod step;
mod warehouse;

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use refold_engine::{Memory, Rules};
use refold_platform::ServiceName::Ingest;
use refold_platform::cluster::Cluster;
use refold_platform::signing::Secret;
use refold_protocol::{Commit, CommitMark, Day, DayValue, Event, Facts, Instant, ItemFacts, KeyChanges, Sequence};
use reqwest::Method;
pub use warehouse::fill;

use self::inspect::{expect, table, value_table, viewed, viewed_values};
use self::step::Step;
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
    let mut ledger = InMemory::new(Memory::default());
    for step in example::steps() {
        let (events, _) = ledger.write(&step)?;
        narrate(&step, &events)?;
        show_balances(&ledger.memory.facts().into_values().next().unwrap_or_default())?;
    }

    let mut ledger = InMemory::new(Memory::valued(invoice::valuation()));
    let mut item = ItemFacts::default();
    for step in invoice::steps() {
        let (events, changes) = ledger.write(&step)?;
        item.apply_all(changes.into_iter().flat_map(|of_key| of_key.changes));
        narrate(&step, &events)?;
        show_values(&Vec::from_iter(item.values.iter().copied()))?;
    }
    Ok(())
}

/// Numbers the engine's changes as ingest would.
struct InMemory {
    memory: Memory,
    commit: Commit,
    sequence: Sequence,
}

impl InMemory {
    fn new(memory: Memory) -> Self {
        Self { memory, commit: 0, sequence: 0 }
    }

    fn write(&mut self, step: &Step) -> anyhow::Result<(Vec<Event>, Vec<KeyChanges>)> {
        let (_, changes) = self.memory.write(&[step.input()?], Rules::default());
        self.commit += 1;
        let mark = CommitMark {
            commit: self.commit,
            commit_id: Default::default(),
            committed_at: Instant::now(),
            sequence: self.sequence,
            backfill: false,
        };
        let events: Vec<_> = Event::all(&mark, self.sequence, &changes).collect();
        self.sequence += events.len() as i64;
        Ok((events, changes))
    }
}

async fn through_services(client: &Client) -> anyhow::Result<()> {
    for step in example::steps() {
        let written = step.send(client).await?;
        narrate(&step, &written.events.unwrap_or_default())?;
        show_balances(&viewed(client).await?)?;
    }

    let valued = client.for_ledger("valued".parse()?);
    valued.call(Method::PUT, Ingest, "").send().await?;
    invoice::turn_valuation_on(&valued).await?;
    for step in invoice::steps() {
        let written = step.send(&valued).await?;
        narrate(&step, &written.events.unwrap_or_default())?;
        show_values(&viewed_values(&valued).await?)?;
    }
    say!("")?;
    expect(client, Verdict::Pass).await?;
    expect(&valued, Verdict::Pass).await
}

fn narrate(step: &Step, events: &[Event]) -> io::Result<()> {
    say!("\n{}", step.story)?;
    events.iter().try_for_each(|event| say!("  {}", show::event(event)))
}

fn show_balances(facts: &Facts) -> io::Result<()> {
    if facts.timeline.balances.is_empty() { Ok(()) } else { say!("{}", table(facts)) }
}

fn show_values(values: &[(Day, DayValue)]) -> io::Result<()> {
    if values.is_empty() { Ok(()) } else { say!("{}", value_table(values)) }
}
