//! A commit's rows of items, as the argument of `ledger.store_item_rows`. Each struct is a composite type of the schema.

use refold_engine::{ItemPage, ItemRow, NewItemSettings, Rows};
use refold_protocol::{Day, LedgerName, Name, Quantity};
use sqlx::types::Json;

use super::json::Revaluations;
use super::rows::{Origin, composite};

#[derive(sqlx::Encode)]
pub(super) struct ItemRowsArgument<'a> {
    settings: Vec<SettingsArgument<'a>>,
    items: Vec<ItemArgument<'a>>,
    pages: Vec<PageArgument<'a>>,
    dropped_pages: Vec<DroppedPageArgument<'a>>,
}
composite!(ItemRowsArgument<'_>, "ledger.new_item_rows");

impl<'a> ItemRowsArgument<'a> {
    /// `None` if there are no such rows.
    pub fn new(rows: &'a Rows, origins: &'a [Origin]) -> Option<Self> {
        let count = rows.item_settings.len() + rows.items.len() + rows.item_pages.len() + rows.dropped_item_pages.len();
        (count > 0).then(|| Self {
            settings: rows.item_settings.iter().map(|new| SettingsArgument::new(new, &origins[new.request])).collect(),
            items: rows.items.iter().map(ItemArgument::new).collect(),
            pages: rows.item_pages.iter().map(PageArgument::new).collect(),
            dropped_pages: rows.dropped_item_pages.iter().map(DroppedPageArgument::new).collect(),
        })
    }
}

#[derive(sqlx::Encode)]
struct SettingsArgument<'a> {
    request: i32,
    item: &'a Name,
    method: &'a str,
    unit_cost: Quantity,
    revaluations: Json<Revaluations>,
    sender: Option<&'a LedgerName>,
    override_reason: Option<&'a str>,
    changeset: Option<&'a Name>,
}
composite!(SettingsArgument<'_>, "ledger.new_item_settings");

impl<'a> SettingsArgument<'a> {
    fn new(new: &'a NewItemSettings, origin: &'a Origin) -> Self {
        Self {
            request: new.request as i32,
            item: &new.item,
            method: new.settings.method.as_str(),
            unit_cost: new.settings.unit_cost,
            revaluations: Json(Revaluations::of(&new.settings)),
            sender: origin.sender.as_ref(),
            override_reason: origin.override_reason.as_deref(),
            changeset: origin.changeset.as_ref(),
        }
    }
}

#[derive(sqlx::Encode)]
struct ItemArgument<'a> {
    item: &'a Name,
    state: &'a [u8],
}
composite!(ItemArgument<'_>, "ledger.new_item");

impl<'a> ItemArgument<'a> {
    fn new((item, ItemRow(state)): &'a (Name, ItemRow)) -> Self {
        Self { item, state }
    }
}

#[derive(sqlx::Encode)]
struct PageArgument<'a> {
    item: &'a Name,
    first_day: Day,
    last_day: Day,
    bytes: &'a [u8],
}
composite!(PageArgument<'_>, "ledger.new_item_page");

impl<'a> PageArgument<'a> {
    fn new((item, ItemPage { days, bytes }): &'a (Name, ItemPage)) -> Self {
        Self { item, first_day: days.first, last_day: days.last, bytes }
    }
}

#[derive(sqlx::Encode)]
struct DroppedPageArgument<'a> {
    item: &'a Name,
    last_day: Day,
}
composite!(DroppedPageArgument<'_>, "ledger.dropped_item_page");

impl<'a> DroppedPageArgument<'a> {
    fn new((item, last_day): &'a (Name, Day)) -> Self {
        Self { item, last_day: *last_day }
    }
}
