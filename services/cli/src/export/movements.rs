//! The applying movements, in the form that `refold import` reads.

use refold_api::ingest::Standing;
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Draft, FlatRecord};
use serde_json::json;

use super::flags::Export;
use super::rows::Rows;
use crate::client::Client;
use crate::show::count;
use crate::streams::{History, Piece};

pub async fn export(export: &Export, client: &Client) -> anyhow::Result<()> {
    let standing = client.get(Ingest, "/commit").query_if("as_of", export.as_of.as_ref());
    let Standing { commit, .. } = standing.read().await?;
    let response = client.get(Ingest, "/history").query("through", commit).send().await?;
    let mut history = History::open(response).await?;
    let mut columns = Vec::from(Draft::RECORD_FIELDS);
    if history.header.valuation.is_none() {
        columns.retain(|column| !["unit_cost", "cost"].contains(column));
    }
    let mut rows = Rows::open(export, columns)?;

    let keys = export.keys();
    let mut conflicts = 0;
    let mut lines = 0;
    while let Some(piece) = history.next().await? {
        let Piece::Movement(mut records) = piece else { continue };
        let Some(highest) = records.pop() else { continue };
        if records.last().is_some_and(|other| other.revision == highest.revision) {
            conflicts += 1;
            continue;
        }
        let Some(movement) = &highest.movement else { continue };
        if !export.within(movement.day) || !highest.keys().any(|key| keys.admits(&key)) {
            continue;
        }
        // An import could not store a line, and under another id it would count twice.
        if highest.id.is_line() {
            lines += 1;
        } else {
            rows.write(&json!(FlatRecord { day: None, ..highest.into() }))?;
        }
    }
    if conflicts > 0 {
        eprintln!("Left out {} in conflict.", count(conflicts, "movement"));
    }
    if lines > 0 {
        eprintln!("Left out {}; `refold export card` has those too.", count(lines, "document line"));
    }
    rows.finish()
}
