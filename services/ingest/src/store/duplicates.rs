//! Suspected double entries: applying movements that have the same content under different ids.

use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_platform::http::{DayFilter, KeyFilter};
use refold_protocol::{Key, Movement, MovementType, Name, Price};
use sqlx::{PgConnection, query_file};

use super::LedgerId;
use super::movements::MovementCursor;
use super::records::occurred_at;
use refold_api::ingest::Duplicates;

/// A group's place in the list is that of its first movement.
pub fn cursor(group: &Duplicates) -> MovementCursor {
    (group.item.clone(), group.location.clone(), group.day, group.ids[0].clone())
}

/// At least `limit` groups, if there are that many.
pub async fn list(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &KeyFilter,
    days: DayFilter,
    after: Option<MovementCursor>,
    limit: i64,
) -> sqlx::Result<Vec<Duplicates>> {
    let after = after.as_ref();
    let mut lookalikes = query_file!(
        "sql/movements/lookalikes.sql",
        ledger,
        key.item.as_ref().map(Name::as_str),
        key.location.as_ref().map(Name::as_str),
        days.first(),
        days.last(),
        after.map(|(item, ..)| item.as_str()),
        after.map(|(_, location, ..)| location.as_str()),
        after.map(|(_, _, day, _)| *day),
    )
    .map(|row| {
        let movement = Movement {
            kind: row.kind,
            key: Key { item: row.item, location: row.location },
            to_location: row.to_location,
            occurred_at: occurred_at(row.occurred_at, row.day),
            day: row.day,
            quantity: row.quantity,
            price: Price::of(row.unit_cost, row.cost),
        };
        (row.id, movement)
    })
    .fetch(db);

    let mut groups = Vec::new();
    let mut one_day: Vec<(Name, Movement)> = Vec::new();
    while (groups.len() as i64) < limit {
        let next = lookalikes.try_next().await?;
        let day_goes_on = match (one_day.first(), &next) {
            (Some((_, first)), Some((_, next))) => first.key == next.key && first.day == next.day,
            _ => false,
        };
        if !day_goes_on {
            groups.extend(same_contents(&one_day).filter(|group| after < Some(&cursor(group))));
            one_day.clear();
        }
        let Some(next) = next else { break };
        one_day.push(next);
    }
    Ok(groups)
}

/// Groups movements that are sorted by id, and gives the groups in the order of their first ids.
fn same_contents(movements: &[(Name, Movement)]) -> impl Iterator<Item = Duplicates> {
    let by_content = movements.iter().into_group_map_by(|(_, movement)| movement.content());
    let twins = by_content.into_values().filter(|twins| twins.len() > 1).sorted_by_key(|twins| &twins[0].0);
    twins.map(|twins| {
        let Movement { kind, key, to_location, occurred_at, day, quantity, .. } = twins[0].1.clone();
        let ids = twins.into_iter().map(|(id, _)| id.clone()).collect();
        Duplicates { ids, kind, item: key.item, location: key.location, to_location, occurred_at, day, quantity }
    })
}
