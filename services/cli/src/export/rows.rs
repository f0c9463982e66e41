//! Writes an export's rows. Open the output only once the service has answered, so that a refusal writes nothing.

use std::io;

use anyhow::Context;
use refold_api::stream::PREFER_COUNT_LINE;
use refold_tabular::CsvWriter;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::flags::Export;
use crate::client::Call;
use crate::output::Output;
use crate::streams::Csv;

/// CSV, or with `--json`, NDJSON.
pub struct Rows {
    out: Output,
    csv: Option<CsvWriter>,
}

impl Rows {
    pub fn open(export: &Export, columns: Vec<&'static str>) -> anyhow::Result<Self> {
        if export.connection.json {
            return Self::ndjson(export);
        }
        let mut out = open_output(export)?;
        let mut csv = CsvWriter::new(columns);
        out.write(csv.header())?;
        Ok(Self { out, csv: Some(csv) })
    }

    pub fn ndjson(export: &Export) -> anyhow::Result<Self> {
        Ok(Self { out: open_output(export)?, csv: None })
    }

    pub fn write(&mut self, row: &Value) -> io::Result<()> {
        match &mut self.csv {
            Some(csv) => self.out.write(csv.row(row)),
            None => self.out.write(format!("{row}\n").as_bytes()),
        }
    }

    pub fn finish(self) -> anyhow::Result<()> {
        Ok(self.out.finish()?)
    }
}

/// Writes a list's rows as NDJSON, page after page.
pub async fn copy_json(export: &Export, list: Call) -> anyhow::Result<()> {
    copy_pages(list, || Rows::ndjson(export), |row: Value| row).await
}

pub async fn copy_pages<T: DeserializeOwned>(
    list: Call,
    open: impl Fn() -> anyhow::Result<Rows>,
    as_row: impl Fn(T) -> Value,
) -> anyhow::Result<()> {
    let mut rows = None;
    let write = |row: T| {
        let rows = match &mut rows {
            Some(rows) => rows,
            None => rows.insert(open()?),
        };
        anyhow::Ok(rows.write(&as_row(row))?)
    };
    list.each(write).await?;
    rows.map_or_else(open, Ok)?.finish()
}

/// Writes a service's own CSV of a list.
pub async fn copy_csv(export: &Export, list: Call) -> anyhow::Result<()> {
    let list = list.header("accept", "text/csv").header("prefer", PREFER_COUNT_LINE);
    let mut csv = Csv::open(list.send().await?);
    let mut out = open_output(export)?;
    while let Some(line) = csv.next().await? {
        out.write(line)?;
    }
    Ok(out.finish()?)
}

fn open_output(export: &Export) -> anyhow::Result<Output> {
    let Some(path) = &export.output else { return Ok(Output::stdout()) };
    Output::create(path).with_context(|| format!("cannot write {}", path.display()))
}
