//! Refold against doing it by hand: each peer and Refold in turn, on one PostgreSQL with fsync on.
//!
//! `cargo bench --bench compare` runs it all. `-- --help` shows how to run a part.

mod amend;
mod append;
mod bounds;
mod build;
mod bulk;
mod citus;
mod corrections;
mod cpu;
mod guard;
mod idle;
mod load;
mod past;
mod peers;
mod relay;
mod rig;
mod scaling;
mod soak;
mod summary;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod table;
mod upkeep;
mod valuation;
mod valuation_peers;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    Append,
    Guard,
    Bulk,
    Amend,
    Corrections,
    Past,
    Relay,
    Idle,
    Scaling,
    Summary,
    Valuation,
    Verify,
    Bounds,
    Soak,
    Build,
    Citus,
}

#[derive(Parser)]
pub struct Options {
    /// All of them unless given, except `citus`, which needs that extension
    parts: Vec<Part>,
    /// Each figure is the median of this many rounds
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// The length of one timed run
    #[arg(long, default_value_t = 4)]
    seconds: u64,
    /// The length of the soak
    #[arg(long, default_value_t = 600)]
    soak_seconds: u64,
    /// For the bulk load and the summary, in place of generated rows: a table with InvoiceNo, StockCode, Quantity and InvoiceDate
    #[arg(long)]
    file: Option<PathBuf>,
    /// For the bounds: these floods only
    #[arg(long, value_delimiter = ',')]
    flood: Vec<bounds::Flood>,
    /// For the bounds: the keys that have 1,000 threshold changes
    #[arg(long, default_value_t = 4_000)]
    keys: usize,
    /// For valuation: an earlier build of refold, to compare a ledger without valuation with
    #[arg(long)]
    before: Option<PathBuf>,
    /// For valuation: the days of history that Tryton is given
    #[arg(long, default_value_t = 200)]
    tryton_days: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn length(&self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (options, mut table) = (Options::parse(), Table::default());
    let is_chosen = |part: &&Part| options.parts.contains(part) || options.parts.is_empty() && **part != Part::Citus;
    for part in Part::value_variants().iter().filter(is_chosen) {
        eprintln!("{part:?}…");
        match part {
            Part::Append => append::measure(&options, &mut table).await,
            Part::Guard => guard::measure(&options, &mut table).await,
            Part::Bulk => bulk::measure(&options, &mut table).await,
            Part::Amend => amend::measure(&options, &mut table).await,
            Part::Corrections => corrections::measure(&options, &mut table).await,
            Part::Past => past::measure(&options, &mut table).await,
            Part::Relay => relay::measure(&options, &mut table).await,
            Part::Idle => idle::measure(&options, &mut table).await,
            Part::Scaling => scaling::measure(&mut table).await,
            Part::Summary => summary::measure(&options, &mut table).await,
            Part::Valuation => valuation::measure(&options, &mut table).await,
            Part::Verify => bulk::measure_verify(&mut table).await,
            Part::Bounds => bounds::measure(&options, &mut table).await,
            Part::Soak => soak::measure(&options, &mut table).await,
            Part::Citus => citus::measure(&options, &mut table).await,
            Part::Build => build::measure(&mut table),
        }
    }
    table.print(&peers::hardware().await);
}
