//! `refold export`: CSV of any length in constant memory.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use refold_api::ingest::Standing;
use refold_platform::ServiceName::{Consumer, Ingest};
use refold_platform::http::KeyFilter;
use refold_protocol::{Day, Draft, Figures, FlatRecord, Instant, Name, Status};
use refold_tabular::CsvWriter;
use serde_json::{Value, json};

use crate::client::{Call, Client, Connection};
use crate::show::count;
use crate::streams::{History, KeyFacts, Piece, Snapshot};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Subject {
    Balances,
    Alerts,
    Stock,
    Movements,
}

impl Subject {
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
    out: BufWriter<Box<dyn Write>>,
    csv: Option<CsvWriter>,
}

impl Rows {
    fn write(&mut self, row: &Value) -> io::Result<()> {
        match &mut self.csv {
            Some(csv) => self.out.write_all(csv.row(row)),
            None => writeln!(self.out, "{row}"),
        }
    }
}

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        let is_stock = self.subject == Subject::Stock;
        ensure!(
            if is_stock { self.from.or(self.to).is_none() } else { self.on.is_none() },
            "stock takes --on; the others take --from and --to"
        );
        let client = Client::new(self.connection.clone())?;
        let from_view = self.subject != Subject::Movements && self.as_of.is_none() && !self.connection.json;
        let mut response = match self.subject {
            _ if from_view => self.view_list(&client).await,
            Subject::Movements => {
                let then: Standing =
                    client.get(Ingest, "/commit").query_if("as_of", self.as_of.as_ref()).read().await?;
                client.get(Ingest, "/history").query("through", then.commit)
            }
            _ => client.get(Ingest, "/snapshot").query_if("as_of", self.as_of.as_ref()),
        }
        .send()
        .await?;

        let mut rows = Rows {
            out: BufWriter::new(self.open_output()?),
            csv: (!self.connection.json).then(|| CsvWriter::new(self.subject.columns())),
        };
        if from_view {
            while let Some(chunk) = response.chunk().await.context("the export was cut short")? {
                rows.out.write_all(&chunk)?;
            }
        } else {
            rows.out.write_all(rows.csv.as_mut().map_or(&[], CsvWriter::header))?;
            match self.subject {
                Subject::Movements => self.movements(History::open(response).await?, &mut rows).await?,
                _ => self.facts(&client, Snapshot::open(response).await?, &mut rows).await?,
            }
        }
        Ok(rows.out.flush()?)
    }

    fn open_output(&self) -> anyhow::Result<Box<dyn Write>> {
        let Some(path) = &self.output else { return Ok(Box::new(io::stdout())) };
        Ok(Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?))
    }

    /// The view's own CSV, once it has caught up with the ledger.
    async fn view_list(&self, client: &Client) -> Call {
        let ledger =
            client.ledger().await.inspect_err(|error| tracing::warn!("the view may be behind the ledger: {error}"));
        let path = ["/balances", "/alerts", "/stock"][self.subject as usize];
        (client
            .get(Consumer, path)
            .header("accept", "text/csv")
            .query_if("min_sequence", ledger.ok().map(|ledger| ledger.sequence)))
        .query_if("item", self.item.as_ref())
        .query_if("location", self.location.as_ref())
        .query_if("from", self.from)
        .query_if("to", self.to)
        .query_if("on", self.on)
    }

    fn keys(&self) -> KeyFilter {
        KeyFilter { item: self.item.clone(), location: self.location.clone() }
    }

    fn within(&self, day: Day) -> bool {
        self.from.is_none_or(|from| day >= from) && self.to.is_none_or(|to| day <= to)
    }

    async fn movements(&self, mut history: History, rows: &mut Rows) -> anyhow::Result<()> {
        let (keys, mut conflicts) = (self.keys(), 0);
        while let Some(piece) = history.next().await? {
            let Piece::Movement(mut records) = piece else { continue };
            let Some(top) =
                records.pop().filter(|top| records.last().is_none_or(|other| other.revision < top.revision))
            else {
                conflicts += 1;
                continue;
            };
            if top.movement.as_ref().is_some_and(|movement| self.within(movement.day))
                && top.keys().any(|key| keys.admits(&key))
            {
                rows.write(&json!(FlatRecord { day: None, ..top.into() }))?;
            }
        }
        if conflicts > 0 {
            eprintln!("Left out {} in conflict.", count(conflicts, "movement"));
        }
        Ok(())
    }

    /// The ledger does not keep each fact's version, so that column stays empty.
    async fn facts(&self, client: &Client, mut snapshot: Snapshot, rows: &mut Rows) -> anyhow::Result<()> {
        let (keys, on) = (self.keys(), self.on.unwrap_or(client.ledger().await?.time_zone.day_of(Instant::now())));
        while let Some(KeyFacts { key, facts, damage }) = snapshot.next().await? {
            let Some(state) = facts.state.as_ref().filter(|_| keys.admits(&key)) else { continue };
            ensure!(damage.is_none(), "the stored pages of {key} are damaged; run `refold verify --repair`");
            let status = state.status();
            let mut write = |day: Day, mut figures: Value| {
                for (field, value) in [
                    ("item", json!(key.item)),
                    ("location", json!(key.location)),
                    ("day", json!(day)),
                    ("status", json!(status)),
                ] {
                    figures[field] = value;
                }
                if self.within(day) { rows.write(&figures) } else { Ok(()) }
            };
            match self.subject {
                Subject::Balances => facts
                    .timeline
                    .balances
                    .iter()
                    .try_for_each(|(day, close)| write(*day, json!({ "close": close })))?,
                Subject::Alerts => {
                    facts.timeline.alerts.iter().try_for_each(|(day, figures)| write(*day, json!(figures)))?
                }
                _ => {
                    let stock = Figures { close: facts.close_on(on), threshold: state.settings.threshold_on(on) };
                    let low = (status == Status::Ready).then(|| stock.is_low());
                    write(on, json!({ "close": stock.close, "threshold": stock.threshold, "low": low }))?
                }
            }
        }
        Ok(())
    }
}
