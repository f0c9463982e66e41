//! What the accounts of many keys are opened from, and what is posted to them. A `place` is an index into the keys asked for.

use futures_util::{Stream, TryStreamExt};
use refold_engine::{Leg, Page, PageNumber, Span, Sums};
use refold_platform::http::KeyFilter;
use refold_protocol::{Commit, Day, Key, Movement, MovementType, Name, OccurredAt, Price, Quantity, Record, Revision};
use sqlx::{PgConnection, query_file, query_file_as, query_scalar};

use super::records::occurred_at;
use super::{LedgerId, column};

/// What an account needs of a key's row.
pub struct AccountKey {
    pub key: Key,
    /// `None` if the row is lost.
    pub opening: Option<Quantity>,
    pub is_blocked: bool,
}

struct AccountKeyRow {
    item: Name,
    location: Name,
    opening: Option<Quantity>,
    is_blocked: bool,
}

impl From<AccountKeyRow> for AccountKey {
    fn from(AccountKeyRow { item, location, opening, is_blocked }: AccountKeyRow) -> Self {
        Self { key: Key { item, location }, opening, is_blocked }
    }
}

/// Up to `limit` keys as they stand, in order.
pub async fn keys(
    db: &mut PgConnection,
    ledger: LedgerId,
    filter: &KeyFilter,
    after: Option<&Key>,
    limit: usize,
) -> sqlx::Result<Vec<AccountKey>> {
    let item = filter.item.as_ref().map(Name::as_str);
    let location = filter.location.as_ref().map(Name::as_str);
    // No name is empty. Starting at the item spares the probes a walk from the ledger's first key.
    let start = (item.unwrap_or_default(), "");
    let (after_item, after_location) = after.map_or(start, |key| start.max((key.item.as_str(), key.location.as_str())));
    query_file_as!(
        AccountKeyRow,
        "sql/reports/keys.sql",
        ledger,
        item,
        location,
        after_item,
        after_location,
        limit as i64
    )
    .fetch(db)
    .map_ok(AccountKey::from)
    .try_collect()
    .await
}

/// Those of the keys that existed after a commit, as the log says that they stood then.
pub async fn keys_then(
    db: &mut PgConnection,
    ledger: LedgerId,
    keys: &[AccountKey],
    commit: Commit,
) -> sqlx::Result<Vec<AccountKey>> {
    let items = column(keys, |of| of.key.item.as_str());
    let locations = column(keys, |of| of.key.location.as_str());
    query_file_as!(AccountKeyRow, "sql/reports/keys_then.sql", ledger, items as _, locations as _, commit)
        .fetch(db)
        .map_ok(AccountKey::from)
        .try_collect()
        .await
}

/// Each key's last so many pages of some days, by place.
pub fn pages<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    wanted: &[(&AccountKey, usize)],
    days: Span,
) -> impl Stream<Item = sqlx::Result<(usize, Page)>> + use<'a> {
    let items = column(wanted, |(of, _)| of.key.item.as_str());
    let locations = column(wanted, |(of, _)| of.key.location.as_str());
    let counts = column(wanted, |(_, count)| *count as i64);
    let [first, last] = [days.first, days.last].map(|day| PageNumber::of(day).0);
    query_file!("sql/reports/pages.sql", ledger, items as _, locations as _, &counts, first, last).fetch(db).map_ok(
        |row| {
            let page = Page { number: PageNumber(row.page), totals: row.totals, results: row.results };
            (row.place as usize - 1, page)
        },
    )
}

/// The records of a key from some day on.
pub struct Wanted<'a> {
    pub key: &'a Key,
    pub first: Day,
    /// None of them is superseded.
    pub all_apply: bool,
}

/// The sums of each key's records up to the day `last`, by place.
pub fn sums<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    wanted: &[Wanted],
    last: Day,
) -> impl Stream<Item = sqlx::Result<(usize, Sums)>> + use<'a> {
    let items = column(wanted, |of| of.key.item.as_str());
    let locations = column(wanted, |of| of.key.location.as_str());
    let firsts = column(wanted, |of| of.first);
    query_file!("sql/reports/sums.sql", ledger, items as _, locations as _, firsts as _, last).fetch(db).map_ok(|row| {
        let sums = Sums {
            records: row.records.unsigned_abs(),
            received: row.received.unwrap_or_default(),
            issued: row.issued.unwrap_or_default(),
            transferred_in: row.transferred_in.unwrap_or_default(),
            transferred_out: row.transferred_out.unwrap_or_default(),
            adjusted: row.adjusted.unwrap_or_default(),
        };
        (row.place as usize - 1, sums)
    })
}

/// An applying movement, as one of its keys sees it.
pub struct Entry {
    pub leg: Leg,
    pub kind: MovementType,
    pub is_arriving: bool,
    pub occurred_at: OccurredAt,
    pub quantity: Quantity,
    pub source: Option<String>,
    pub reference: Option<String>,
    pub note: Option<String>,
    revision: Revision,
    price: Option<Price>,
    /// A transfer's other end.
    other_location: Option<Name>,
}

impl Entry {
    /// The whole record, given the key that it was read for.
    pub fn into_record(self, key: &Key) -> Record {
        let Self { leg, kind, occurred_at, quantity, source, reference, note, revision, price, .. } = self;
        let (location, to_location) = match self.other_location {
            Some(origin) if self.is_arriving => (origin, Some(key.location.clone())),
            destination => (key.location.clone(), destination),
        };
        let key = Key { item: key.item.clone(), location };
        let movement = Movement { kind, key, to_location, occurred_at, day: leg.day, quantity, price };
        Record { id: leg.id, revision, movement: Some(movement), source, reference, note }
    }
}

/// The movements up to the day `last` that applied after a commit: by place, and then as they take effect.
pub fn entries<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    wanted: &[Wanted],
    last: Day,
    commit: Commit,
) -> impl Stream<Item = sqlx::Result<(usize, Entry)>> + use<'a> {
    let items = column(wanted, |of| of.key.item.as_str());
    let locations = column(wanted, |of| of.key.location.as_str());
    let firsts = column(wanted, |of| of.first);
    let all_apply = column(wanted, |of| of.all_apply);
    query_file!("sql/reports/entries.sql", ledger, items as _, locations as _, firsts as _, &all_apply, last, commit)
        .fetch(db)
        .map_ok(|row| {
            let occurred_at = occurred_at(row.occurred_at, row.day);
            let entry = Entry {
                leg: Leg::new(row.id, row.kind, occurred_at, row.day, row.quantity, row.is_arriving),
                kind: row.kind,
                is_arriving: row.is_arriving,
                occurred_at,
                quantity: row.quantity,
                source: row.source,
                reference: row.reference,
                note: row.note,
                revision: row.revision,
                price: Price::of(row.unit_cost, row.cost),
                other_location: row.other_location,
            };
            (row.place as usize - 1, entry)
        })
}

/// A commit up to `through` whose records or settings were still counted then, and are accepted as lost now.
pub async fn input_lost_since(
    db: &mut PgConnection,
    ledger: LedgerId,
    through: Commit,
) -> sqlx::Result<Option<Commit>> {
    query_scalar!(
        "SELECT min(commit) FROM ledger.losses
         WHERE ledger = $1 AND (records <> 0 OR settings <> 0) AND commit <= $2 AND accepted_after >= $2",
        ledger,
        through,
    )
    .fetch_one(db)
    .await
}
