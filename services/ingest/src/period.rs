//! Before days are locked: does a blocked key still hold back a change on one of them?

use futures_util::TryStreamExt;
use refold_engine::{Span, Tail, held_back, held_back_value};
use refold_platform::Problem;
use refold_platform::http::KeyFilter;
use refold_protocol::{Day, Key, KeyState, Name};
use sqlx::PgConnection;

use crate::problems::{damaged_item, damaged_key};
use crate::store::keys::{KeyRange, Listed};
use crate::store::ledgers::Head;
use crate::store::{items, keys, records};

/// Refuses to move the lock on to `closed_through` if ending a conflict would then change a day under it.
/// The caller holds the ledger's lock.
pub async fn require_settled(db: &mut PgConnection, head: &Head, closed_through: Day) -> Result<(), Problem> {
    let first = head.closed_through.map_or(Day::FIRST, |locked| locked.plus(1));
    if closed_through < first {
        return Ok(());
    }
    let newly_locked = Span { first, last: closed_through };
    let mut after = None;
    let mut last_item = None;
    loop {
        let range = KeyRange { filter: &KeyFilter::default(), after: after.as_ref(), limit: 128 };
        let mut blocked: Vec<_> = keys::list(db, head.id, range, Listed::Blocked).try_collect().await?;
        for (key, state) in &blocked {
            let mut day = first_held_back(db, head, key, state, newly_locked).await?;
            if day.is_none() && last_item.replace(key.item.clone()).as_ref() != Some(&key.item) {
                day = first_value_held_back(db, head, &key.item, newly_locked).await?;
            }
            if let Some(day) = day {
                let detail = format!(
                    "{key} is blocked, and holds back a change on {day}; end its conflicts first, \
                     or add ?override=<reason>"
                );
                return Err(Problem::conflict("change_held_back", detail));
            }
        }
        let Some((last, _)) = blocked.pop() else { return Ok(()) };
        after = Some(last);
    }
}

async fn first_held_back(
    db: &mut PgConnection,
    head: &Head,
    key: &Key,
    state: &KeyState,
    span: Span,
) -> Result<Option<Day>, Problem> {
    let tail = keys::tail(db, head.id, key, Tail::ALL_PAGES).await?;
    let legs = records::legs_of(db, head.id, key, Span { first: Day::FIRST, last: span.last }).await?;
    let contested: Vec<_> = records::contested(db, head.id, key).await?.into_iter().map(|(_, day)| day).collect();
    held_back(&state.settings, &tail.pages, &legs, &contested, span).map_err(|damage| damaged_key(key, &damage))
}

/// A blocked key freezes the values of its whole item.
async fn first_value_held_back(
    db: &mut PgConnection,
    head: &Head,
    item: &Name,
    span: Span,
) -> Result<Option<Day>, Problem> {
    let Some(valuation) = head.valuation() else { return Ok(None) };
    let history = items::history(db, head.id, item).await?;
    held_back_value(&history, valuation, span).map_err(|damage| damaged_item(item, &damage))
}
