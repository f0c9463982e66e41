//! Items' settings, in the form that `refold import --items` reads.

use refold_api::ingest::ItemSummary;
use refold_platform::ServiceName::Ingest;
use refold_protocol::{Draft, ItemInput, ItemPatch};
use serde_json::json;

use super::flags::Export;
use super::rows::{Rows, copy_pages};
use crate::client::Client;

pub async fn export(export: &Export, client: &Client) -> anyhow::Result<()> {
    let open = || Rows::open(export, Draft::ITEM_FIELDS.into());
    let as_row = |ItemSummary { item, state }| json!(ItemInput::from(ItemPatch::whole(item, state.settings)));
    copy_pages(export.narrow(client.get(Ingest, "/items")), open, as_row).await
}
