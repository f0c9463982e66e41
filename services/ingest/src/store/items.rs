//! Each item's row and its pages, and what they can be derived from again.

use futures_util::{Stream, TryStreamExt};
use itertools::{Itertools, izip};
use refold_engine::{ItemHistory, ItemPage, ItemRow, ItemTail, KeyHistory, PagesWanted, Presence, Span};
use refold_protocol::{Day, Key, Name, Price};
use sqlx::{PgConnection, query_file, query_file_scalar};

use super::{LedgerId, column, item_settings, records};

/// Up to `limit` items in order, whether they have been valued or not.
pub async fn known(
    db: &mut PgConnection,
    ledger: LedgerId,
    only: Option<&Name>,
    after: Option<&Name>,
    limit: i64,
) -> sqlx::Result<Vec<Name>> {
    let only = only.map(Name::as_str);
    let after = after.map_or("", Name::as_str);
    query_file_scalar!("sql/items/known.sql", ledger, only, after, limit).fetch_all(db).await
}

/// In the order asked.
pub async fn tails(
    db: &mut PgConnection,
    ledger: LedgerId,
    wanted: &[&PagesWanted],
) -> sqlx::Result<Vec<(Name, ItemTail)>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let wanted = column(wanted, |of| (&of.item, Span { first: of.from, last: Day::LAST }, of.count as i64));
    read(db, ledger, &wanted).try_collect().await
}

/// Each item with the pages that hold a period, in the order asked.
pub fn within<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    items: &[Name],
    period: Span,
) -> impl Stream<Item = sqlx::Result<(Name, ItemTail)>> + use<'a> {
    let [first, last] = [period.first, period.last].map(|day| day.clamp(Day::FIRST, Day::LAST));
    read(db, ledger, &column(items, |item| (item, Span { first, last }, i64::MAX)))
}

fn read<'a>(
    db: &'a mut PgConnection,
    ledger: LedgerId,
    wanted: &[(&Name, Span, i64)],
) -> impl Stream<Item = sqlx::Result<(Name, ItemTail)>> + use<'a> {
    let items = column(wanted, |(item, ..)| item.as_str());
    let firsts = column(wanted, |(_, days, _)| days.first);
    let lasts = column(wanted, |(_, days, _)| days.last);
    let counts = column(wanted, |(.., count)| *count);
    query_file!("sql/items/tails.sql", ledger, items as _, firsts as _, lasts as _, &counts).fetch(db).map_ok(|row| {
        let presence = match row.state {
            Some(state) => Presence::Valued(ItemRow(state)),
            None if row.is_queued => Presence::Queued,
            None if row.is_unvalued || row.pages.is_some() => Presence::Unvalued,
            None => Presence::New,
        };
        let first_days = row.first_days.unwrap_or_default();
        let last_days = row.last_days.unwrap_or_default();
        let pages = izip!(first_days, last_days, row.pages.unwrap_or_default());
        let pages = pages.map(|(first, last, bytes)| ItemPage { days: Span { first, last }, bytes });
        (row.item, ItemTail { presence, pages: pages.sorted_by_key(|page| page.days.last).collect() })
    })
}

pub async fn locations(db: &mut PgConnection, ledger: LedgerId, item: &Name) -> sqlx::Result<Vec<Name>> {
    query_file!("sql/items/keys.sql", ledger, item.as_str()).map(|row| row.location).fetch_all(db).await
}

/// Without what its events have stated.
pub async fn history(db: &mut PgConnection, ledger: LedgerId, item: &Name) -> sqlx::Result<ItemHistory> {
    let rows = query_file!("sql/items/keys.sql", ledger, item.as_str()).fetch_all(&mut *db).await?;
    let wanted = column(&rows, |row| (Key { item: item.clone(), location: row.location.clone() }, Span::ALL));
    let legs = records::legs(db, ledger, &wanted).await?;
    let keys = rows.into_iter().zip(legs).map(|(row, (_, _, legs))| {
        (row.location, KeyHistory { opening: row.opening.unwrap_or_default(), is_blocked: row.is_blocked, legs })
    });

    let prices = query_file!("sql/items/prices.sql", ledger, item.as_str()).fetch_all(&mut *db).await?;
    let prices = prices.into_iter().filter_map(|row| Some((row.id, Price::of(row.unit_cost, row.cost)?)));
    let log = item_settings::logs(db, ledger, &[item]).try_next().await?;
    let stored = within(db, ledger, std::slice::from_ref(item), Span::ALL).try_next().await?;
    let (_, stored) = stored.ok_or(sqlx::Error::RowNotFound)?;
    let settings = log.and_then(|(_, log)| log.settings);
    Ok(ItemHistory { settings, keys: keys.collect(), prices: prices.collect(), stored, published: None })
}
