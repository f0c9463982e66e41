//! Each kind of row in the list of changes. Something that was changed and put back again has none.

use refold_api::ingest::{ChangeRow, ChangedContent};
use refold_engine::{Authority, Span, movement_change, settings_differ};
use refold_protocol::{ChangeKind, ItemSettings, Key, Name, Provenance, Record, Settings, Valuation};

use super::restated::RestatedDay;
use crate::store::changes::{RevisedItemSettings, RevisedMovement, RevisedSettings, Top};

pub const COLUMNS: &[&str] = &[
    "change",
    "id",
    "document",
    "line",
    "item",
    "location",
    "then.revision",
    "then.type",
    "then.item",
    "then.location",
    "then.to_location",
    "then.occurred_at",
    "then.day",
    "then.quantity",
    "now.revision",
    "now.type",
    "now.item",
    "now.location",
    "now.to_location",
    "now.occurred_at",
    "now.day",
    "now.quantity",
    "now.source",
    "now.reference",
    "now.note",
    "then.opening",
    "then.threshold",
    "then.threshold_changes",
    "now.opening",
    "now.threshold",
    "now.threshold_changes",
    "commit",
    "committed_at",
    "sender",
    "override",
    "changeset",
];

/// They follow those in a ledger with valuation.
pub const VALUE_COLUMNS: &[&str] = &[
    "day",
    "then.unit_cost",
    "now.unit_cost",
    "then.cost",
    "now.cost",
    "then.method",
    "now.method",
    "then.revaluations",
    "now.revaluations",
    "then.value",
    "now.value",
    "then.received_value",
    "now.received_value",
    "then.issued_value",
    "now.issued_value",
    "then.adjusted_value",
    "now.adjusted_value",
    "then.true_up",
    "now.true_up",
    "then.revalued",
    "now.revalued",
];

pub fn settings_row(revised: RevisedSettings, period: Span) -> Option<ChangeRow> {
    let RevisedSettings { key, then, now, receipt } = revised;
    if !settings_differ(then.as_ref().unwrap_or(&Settings::default()), &now, period) {
        return None;
    }
    Some(row_of_key(ChangeKind::Settings, key, [then, Some(now)].map(|it| it.map(ChangedContent::Settings)), receipt))
}

pub fn item_settings_row(revised: RevisedItemSettings, valuation: Valuation, period: Span) -> Option<ChangeRow> {
    let RevisedItemSettings { item, then, now, receipt } = revised;
    let before = then.clone().unwrap_or(ItemSettings::default_in(valuation));
    let is_revalued = before.revaluations_changed(&now).any(|day| day <= period.last);
    if before.method == now.method && before.unit_cost == now.unit_cost && !is_revalued {
        return None;
    }
    let contents = [then, Some(now)].map(|settings| settings.map(ChangedContent::ItemSettings));
    Some(row_of_key(ChangeKind::ItemSettings, Key::whole_item(item), contents, receipt))
}

pub fn value_row(item: Name, RestatedDay { day, then, now, commit, committed_at }: RestatedDay) -> ChangeRow {
    let contents = [then, now].map(|value| value.map(Box::new).map(ChangedContent::Value));
    let receipt = Provenance { commit, committed_at, sender: None, override_reason: None, changeset: None };
    ChangeRow { day: Some(day), ..row_of_key(ChangeKind::Value, Key::whole_item(item), contents, receipt) }
}

fn row_of_key(
    change: ChangeKind,
    key: Key,
    [then, now]: [Option<ChangedContent>; 2],
    receipt: Provenance,
) -> ChangeRow {
    let item = Some(key.item);
    let location = Some(key.location);
    ChangeRow { change, id: None, document: None, line: None, item, location, day: None, then, now, receipt }
}

pub fn movement_row(revised: RevisedMovement) -> Option<ChangeRow> {
    let RevisedMovement { then, now, receipt } = revised;
    let change = movement_change(then.as_ref().map_or(Authority::Nothing, Top::authority), now.authority())?;
    let then = then.map(|top| top.record);
    let now = now.record;
    let key = now.keys().chain(then.iter().flat_map(Record::keys)).next();
    let (item, location) = key.map(|key| (key.item, key.location)).unzip();
    let (document, line) = now.id.as_line().unzip();
    let content = |record: Record| ChangedContent::Record(Box::new(record.into()));
    Some(ChangeRow {
        change,
        id: Some(now.id.clone()),
        document,
        line,
        item,
        location,
        day: None,
        then: then.map(content),
        now: Some(content(now)),
        receipt,
    })
}
