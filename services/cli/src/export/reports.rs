//! The month-end reports, as ingest makes them.

use itertools::Itertools;
use refold_api::ingest::Standing;
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Commit, Day, Name};
use serde::Deserialize;

use super::flags::Export;
use super::rows::{copy_csv, copy_json};
use crate::client::Client;
use crate::show::plain;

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
    copy_json(export, list.query("as_of", as_of)).await
}

/// What a journal says beside its lines.
#[derive(Deserialize)]
struct JournalHead {
    commit: Commit,
    blocked: Vec<Name>,
}

/// Its rows do not say which commit they are true of, and the next period's journal starts from that one.
pub async fn journal(export: &Export, client: &Client) -> anyhow::Result<()> {
    // The shortest journal that still looks at every item.
    let head = client.get(Ingest, "/journal").query("to", Day::FIRST).query_if("item", export.item.as_ref());
    let JournalHead { commit, blocked } = head.query_if("as_of", export.as_of.as_ref()).read().await?;
    let list = export.narrow(client.get(Ingest, "/journal")).query("as_of", commit);
    if export.connection.json {
        copy_json(export, list).await?;
    } else {
        copy_csv(export, list).await?;
    }
    if !blocked.is_empty() {
        let items = plain(&blocked.iter().join(", ")).to_string();
        eprintln!("A conflict has frozen the values of {items}. A journal after its end makes up for them.");
    }
    eprintln!("This journal is as of commit {commit}. If you post it, give the next period's --since {commit}.");
    Ok(())
}
