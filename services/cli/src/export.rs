//! `refold export`: CSV of any length in constant memory.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use refold_api::ingest::Standing;
use refold_api::stream::PREFER_COUNT_LINE;
use refold_platform::ServiceName::{Consumer, Ingest};
use refold_platform::http::KeyFilter;
use refold_protocol::{Day, Draft, Figures, FlatRecord, Instant, Name, Status};
use refold_tabular::CsvWriter;
use serde_json::{Value, json};

use crate::client::{Client, Connection};
use crate::output::Output;
use crate::show::count;
use crate::streams::{Csv, History, KeyFacts, Piece, Snapshot};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Subject {
    Balances,
    Alerts,
    Stock,
    Movements,
}

impl Subject {
    /// The view's list of it. The view has no movements.
    fn view_path(self) -> Option<&'static str> {
        match self {
            Self::Balances => Some("/balances"),
            Self::Alerts => Some("/alerts"),
            Self::Stock => Some("/stock"),
            Self::Movements => None,
        }
    }

    fn columns(self) -> Vec<&'static str> {
        match self {
            Self::Balances => vec!["item", "location", "day", "close", "version", "status"],
            Self::Alerts => vec!["item", "location", "day", "close", "threshold", "version", "status"],
            Self::Stock => vec!["item", "location", "day", "close", "threshold", "low", "status"],
            Self::Movements => Draft::RECORD_FIELDS.into(),
        }
    }
}

#[derive(clap::Args)]
pub struct Export {
    /// What to write
    subject: Subject,
    /// What the ledger said then: a commit's number, a time, or a date, which means its end
    #[arg(long, value_name = "WHEN")]
    as_of: Option<String>,
    /// For stock: the day [default: today in the ledger's zone]
    #[arg(long, value_name = "DAY", conflicts_with_all = ["from", "to"])]
    on: Option<Day>,
    /// Only this item
    #[arg(long)]
    item: Option<Name>,
    /// Only this location
    #[arg(long)]
    location: Option<Name>,
    /// The first day
    #[arg(long, value_name = "DAY")]
    from: Option<Day>,
    /// The last day
    #[arg(long, value_name = "DAY")]
    to: Option<Day>,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

/// CSV, or with `--json`, NDJSON.
struct Rows {
    out: Output,
    csv: Option<CsvWriter>,
}

impl Rows {
    fn write(&mut self, row: &Value) -> io::Result<()> {
        match &mut self.csv {
            Some(csv) => self.out.write(csv.row(row)),
            None => self.out.write(format!("{row}\n").as_bytes()),
        }
    }
}

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        let has_fitting_days = match self.subject {
            Subject::Stock => self.from.is_none() && self.to.is_none(),
            _ => self.on.is_none(),
        };
        ensure!(has_fitting_days, "stock takes --on; the others take --from and --to");

        let client = Client::new(self.connection.clone())?;
        match self.subject.view_path() {
            None => self.movements(&client).await,
            Some(path) if self.as_of.is_none() && !self.connection.json => self.copy_view(&client, path).await,
            Some(_) => self.facts(&client).await,
        }
    }

    /// Call it only once the service has answered, so that a refusal writes nothing.
    fn open_output(&self) -> anyhow::Result<Output> {
        let Some(path) = &self.output else { return Ok(Output::stdout()) };
        Output::create(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn open_rows(&self) -> anyhow::Result<Rows> {
        let mut out = self.open_output()?;
        if self.connection.json {
            return Ok(Rows { out, csv: None });
        }
        let mut csv = CsvWriter::new(self.subject.columns());
        out.write(csv.header())?;
        Ok(Rows { out, csv: Some(csv) })
    }

    /// The view's own CSV, once it has caught up with the ledger.
    async fn copy_view(&self, client: &Client, path: &str) -> anyhow::Result<()> {
        let ledger = client.ledger().await;
        if let Err(error) = &ledger {
            tracing::warn!("the view may be behind the ledger: {error}");
        }
        let list = client
            .get(Consumer, path)
            .header("accept", "text/csv")
            .header("prefer", PREFER_COUNT_LINE)
            .query_if("min_sequence", ledger.ok().map(|ledger| ledger.sequence))
            .query_if("item", self.item.as_ref())
            .query_if("location", self.location.as_ref())
            .query_if("from", self.from)
            .query_if("to", self.to)
            .query_if("on", self.on);
        let mut csv = Csv::open(list.send().await?);
        let mut out = self.open_output()?;
        while let Some(line) = csv.next().await? {
            out.write(line)?;
        }
        Ok(out.finish()?)
    }

    fn keys(&self) -> KeyFilter {
        KeyFilter { item: self.item.clone(), location: self.location.clone() }
    }

    fn within(&self, day: Day) -> bool {
        self.from.is_none_or(|from| day >= from) && self.to.is_none_or(|to| day <= to)
    }

    async fn movements(&self, client: &Client) -> anyhow::Result<()> {
        let standing = client.get(Ingest, "/commit").query_if("as_of", self.as_of.as_ref());
        let Standing { commit, .. } = standing.read().await?;
        let response = client.get(Ingest, "/history").query("through", commit).send().await?;
        let mut history = History::open(response).await?;
        let mut rows = self.open_rows()?;

        let keys = self.keys();
        let mut conflicts = 0;
        while let Some(piece) = history.next().await? {
            let Piece::Movement(mut records) = piece else { continue };
            let Some(highest) = records.pop() else { continue };
            if records.last().is_some_and(|other| other.revision == highest.revision) {
                conflicts += 1;
                continue;
            }
            let Some(movement) = &highest.movement else { continue };
            if self.within(movement.day) && highest.keys().any(|key| keys.admits(&key)) {
                rows.write(&json!(FlatRecord { day: None, ..highest.into() }))?;
            }
        }
        if conflicts > 0 {
            eprintln!("Left out {} in conflict.", count(conflicts, "movement"));
        }
        Ok(rows.out.finish()?)
    }

    /// From the ledger's snapshot. It does not keep each fact's version, so that column stays empty.
    async fn facts(&self, client: &Client) -> anyhow::Result<()> {
        let today = client.ledger().await?.time_zone.day_of(Instant::now());
        let call = client.get(Ingest, "/snapshot").query_if("as_of", self.as_of.as_ref());
        let mut snapshot = Snapshot::open(call.send().await?).await?;
        let mut rows = self.open_rows()?;

        let keys = self.keys();
        while let Some(KeyFacts { key, facts, damage }) = snapshot.next().await? {
            let Some(state) = facts.state.as_ref().filter(|_| keys.admits(&key)) else { continue };
            ensure!(damage.is_none(), "the stored pages of {key} are damaged; run `refold verify --repair`");
            let status = state.status();
            let mut write = |day: Day, mut row: Value| {
                if !self.within(day) {
                    return Ok(());
                }
                row["item"] = json!(key.item);
                row["location"] = json!(key.location);
                row["day"] = json!(day);
                row["status"] = json!(status);
                rows.write(&row)
            };
            match self.subject {
                Subject::Balances => {
                    for (day, close) in facts.timeline.balances.iter() {
                        write(*day, json!({ "close": close }))?;
                    }
                }
                Subject::Alerts => {
                    for (day, figures) in facts.timeline.alerts.iter() {
                        write(*day, json!(figures))?;
                    }
                }
                _ => {
                    let day = self.on.unwrap_or(today);
                    let close = facts.close_on(day);
                    let threshold = state.settings.threshold_on(day);
                    let low = (status == Status::Ready).then(|| Figures { close, threshold }.is_low());
                    write(day, json!({ "close": close, "threshold": threshold, "low": low }))?;
                }
            }
        }
        Ok(rows.out.finish()?)
    }
}
