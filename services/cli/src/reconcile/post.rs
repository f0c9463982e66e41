//! Stores the file's differing figures as counts. A plain-date count stands at the end of its day, so it is the close.

use std::collections::BTreeMap;

use anyhow::anyhow;
use refold_api::ingest::{CountRow, RecordsWritten};
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Commit, Key, MAX_RECORDS, MovementType, Name, OccurredAt, RecordInput};
use serde::Serialize;

use super::compare::Comparison;
use super::flags::Reconcile;
use crate::changeset;
use crate::client::{ApiError, Client};

/// Marks the counts that a later run may amend.
const SOURCE: &str = "reconcile";

#[derive(Default, Serialize)]
pub struct Posted {
    /// Null if there was nothing to post.
    pub changeset: Option<Name>,
    pub counts: usize,
    pub commit: Option<Commit>,
}

pub async fn post(
    reconcile: &Reconcile,
    client: &Client,
    comparison: &Comparison,
    posted: &mut Posted,
) -> anyhow::Result<()> {
    let run = format!("{SOURCE}-{}-{:016x}", reconcile.on, rand::random::<u64>());
    let last_counts = last_counts(reconcile, client).await?;
    let mut counts = Vec::new();
    for row in comparison.differences.iter().chain(&comparison.only_in_file) {
        let new_id = format!("{run}-{}", counts.len() + 1);
        counts.push(RecordInput {
            id: Some(count_id(&new_id, last_counts.get(&row.key))?),
            revision: None,
            kind: MovementType::Count,
            item: Some(row.key.item.clone()),
            location: Some(row.key.location.clone()),
            to_location: None,
            occurred_at: Some(OccurredAt::Date(reconcile.on)),
            quantity: row.file,
            unit_cost: None,
            cost: None,
            source: Some(SOURCE.into()),
            reference: None,
            note: None,
        });
    }
    if counts.is_empty() {
        return Ok(());
    }

    let changeset = posted.changeset.insert(reconcile.changeset.clone().unwrap_or_else(|| changeset::new_name(SOURCE)));
    let mut parts: Vec<_> = counts.chunks(MAX_RECORDS).rev().collect();
    while let Some(part) = parts.pop() {
        match send(reconcile, client, changeset, part).await {
            Ok(commit) => {
                posted.counts += part.len();
                posted.commit = Some(commit);
            }
            Err(error) if error.calls_for_halving() && part.len() > 1 => {
                let (earlier, later) = part.split_at(part.len() / 2);
                parts.extend([later, earlier]);
            }
            Err(error) if error.code() == Some("period_closed") => {
                return Err(anyhow!("{error} (here: --override REASON)"));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Each key's last count, among those that stand at the end of the day.
async fn last_counts(reconcile: &Reconcile, client: &Client) -> Result<BTreeMap<Key, CountRow>, ApiError> {
    let mut last_counts = BTreeMap::new();
    let counts = client.get(Ingest, "/counts").query("from", reconcile.on).query("to", reconcile.on);
    let visit = |count: CountRow| {
        if count.occurred_at.instant().is_none() {
            last_counts.insert(count.key.clone(), count);
        }
        Ok::<_, ApiError>(())
    };
    counts.query_if("location", reconcile.location.as_ref()).each(visit).await?;
    Ok(last_counts)
}

/// An earlier run's count is amended. Anyone else's stays, and of two counts at one moment the greater id is the last,
/// so the new id must be greater than that one's.
fn count_id(new_id: &str, last: Option<&CountRow>) -> anyhow::Result<Name> {
    match last {
        Some(last) if last.source.as_deref() == Some(SOURCE) && last.document.is_none() => Ok(last.id.clone()),
        Some(last) if last.id.as_str() > new_id => {
            let stem = last.document.as_ref().unwrap_or(&last.id);
            Name::id(&format!("{stem}+{new_id}")).map_err(|_| {
                anyhow!("the id of the count {:?} of {} is too long to follow; amend that count", last.id, last.key)
            })
        }
        _ => Ok(Name::id(new_id)?),
    }
}

async fn send(
    reconcile: &Reconcile,
    client: &Client,
    changeset: &Name,
    counts: &[RecordInput],
) -> Result<Commit, ApiError> {
    let lines = counts.iter().map(|count| serde_json::to_string(count).expect("input is plain data") + "\n");
    let call = client
        .post(Ingest, "/movements")
        .query("revision", "auto")
        .query("changeset", changeset)
        .query_if("override", reconcile.override_reason.as_ref());
    let RecordsWritten { written, .. } = call.ndjson(lines.collect()).read_patiently().await?;
    Ok(written.commit)
}
