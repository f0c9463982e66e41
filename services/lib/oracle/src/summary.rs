//! A period's summary, from the whole history in the plainest way.

use std::collections::BTreeMap;

use refold_protocol::{Day, Key, Movement, MovementType, OccurredAt, Quantity, Record, Status, Summary};

/// Every key's figures for the days `from` to `to`, given all stored records and each key's latest opening.
pub fn summaries(
    records: &[Record],
    openings: &BTreeMap<Key, Quantity>,
    from: Day,
    to: Day,
) -> BTreeMap<Key, (Summary, Status)> {
    let is_highest = |record: &&Record| !records.iter().any(|r| r.id == record.id && r.revision > record.revision);
    let highest: Vec<_> = records.iter().filter(is_highest).collect();
    let (contested, applying): (Vec<&Record>, Vec<&Record>) =
        highest.iter().partition(|record| highest.iter().any(|r| r.id == record.id && !r.same_content(record)));

    let keys = records.iter().flat_map(Record::keys).chain(openings.keys().cloned());
    let figures = |key: Key| {
        let names_key = |record: &&Record| record.keys().any(|named| named == key);
        let status = if contested.iter().any(names_key) { Status::Blocked } else { Status::Ready };
        let history = applying.iter().copied().filter(names_key).collect();
        let opening = openings.get(&key).copied().unwrap_or_default();
        let summary = summary(&key, opening, history, from, to);
        (key, (summary, status))
    };
    keys.map(figures).collect()
}

fn summary(key: &Key, opening: Quantity, mut history: Vec<&Record>, from: Day, to: Day) -> Summary {
    history.sort_by_key(|record| (record.movement.as_ref().map(time), record.id.as_str().as_bytes()));
    let history: Vec<_> = history.iter().filter_map(|record| record.movement.as_ref()).collect();
    let stock_after = |count: usize| history[..count].iter().fold(opening, |stock, next| apply(key, stock, next));
    let start = history.iter().filter(|movement| movement.day < from).count();
    let end = history.iter().filter(|movement| movement.day <= to).count();

    let total = |kind: MovementType, is_here: bool| {
        let of_kind = history[start..end].iter().filter(|m| m.kind == kind && (m.key == *key) == is_here);
        of_kind.map(|movement| movement.quantity).sum()
    };
    let counts = (start..end).filter(|place| history[*place].kind == MovementType::Count);
    Summary {
        opening: stock_after(start),
        received: total(MovementType::Receipt, true),
        issued: total(MovementType::Issue, true),
        transferred_in: total(MovementType::Transfer, false),
        transferred_out: total(MovementType::Transfer, true),
        adjusted: total(MovementType::Adjustment, true),
        count_variance: counts.map(|place| history[place].quantity - stock_after(place)).sum(),
        closing: stock_after(end),
    }
}

/// A count comes after the other movements of its moment. With a plain date it ends the day, and they start it.
fn time(movement: &Movement) -> (Day, i64, bool) {
    let is_count = movement.kind == MovementType::Count;
    let micros = match movement.occurred_at {
        OccurredAt::Instant(instant) => instant.micros(),
        OccurredAt::Date(_) if is_count => i64::MAX,
        OccurredAt::Date(_) => i64::MIN,
    };
    (movement.day, micros, is_count)
}

fn apply(key: &Key, stock: Quantity, movement: &Movement) -> Quantity {
    match movement.kind {
        MovementType::Receipt | MovementType::Adjustment => stock + movement.quantity,
        MovementType::Transfer if movement.key != *key => stock + movement.quantity,
        MovementType::Issue | MovementType::Transfer => stock - movement.quantity,
        MovementType::Count => movement.quantity,
        MovementType::Cancel => stock,
    }
}
