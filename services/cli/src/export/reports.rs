//! The month-end reports, as ingest makes them.

use refold_api::ingest::Standing;
use refold_platform::ServiceName::Ingest;
use serde_json::Value;

use super::flags::Export;
use super::rows::{Rows, copy_csv};
use crate::client::Client;

pub async fn export(export: &Export, client: &Client) -> anyhow::Result<()> {
    let list = export.narrow(client.get(Ingest, &export.subject.path()));
    if !export.connection.json {
        return copy_csv(export, list.query_if("as_of", export.as_of.as_ref())).await;
    }

    // JSON comes in pages, which must all be true of one commit.
    let as_of = match &export.as_of {
        Some(as_of) => as_of.clone(),
        None => client.get(Ingest, "/commit").read::<Standing>().await?.commit.to_string(),
    };
    let mut rows = None;
    let write = |row: Value| {
        let rows = match &mut rows {
            Some(rows) => rows,
            None => rows.insert(Rows::ndjson(export)?),
        };
        anyhow::Ok(rows.write(&row)?)
    };
    list.query("as_of", as_of).each(write).await?;
    rows.map_or_else(|| Rows::ndjson(export), Ok)?.finish()
}
