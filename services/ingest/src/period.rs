//! Before days are locked: does a blocked key still hold back a change on one of them?

use futures_util::TryStreamExt;
use refold_engine::{Span, Tail, held_back};
use refold_platform::Problem;
use refold_platform::http::KeyFilter;
use refold_protocol::{Day, Key, KeyState};
use sqlx::PgConnection;

use crate::problems::damaged_key;
use crate::store::keys::{KeyRange, Listed};
use crate::store::ledgers::Head;
use crate::store::{keys, records};

/// Refuses to move the lock on to `closed_through` if ending a conflict would then change a day under it.
/// The caller holds the ledger's lock.
pub async fn require_settled(db: &mut PgConnection, head: &Head, closed_through: Day) -> Result<(), Problem> {
    let first = head.closed_through.map_or(Day::FIRST, |locked| locked.plus(1));
    if closed_through < first {
        return Ok(());
    }
    let newly_locked = Span { first, last: closed_through };
    let mut after = None;
    loop {
        let range = KeyRange { filter: &KeyFilter::default(), after: after.as_ref(), limit: 128 };
        let mut blocked: Vec<_> = keys::list(db, head.id, range, Listed::Blocked).try_collect().await?;
        for (key, state) in &blocked {
            if let Some(day) = first_held_back(db, head, key, state, newly_locked).await? {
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
