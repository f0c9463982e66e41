//! A key's results as they stand, read from its pages and checked on the way.

use refold_engine::{Damage, Page, PageNumber, Span, Tail, audit};
use refold_platform::Problem;
use refold_protocol::{Day, Facts, Key};
use sqlx::PgConnection;

use crate::problems::damaged_key;
use crate::store::{LedgerId, keys, records};

const PAGES_AT_ONCE: i64 = 40;

/// What is wrong with a key's row or its last pages, if anything. A blocked key's results are frozen, so they need
/// not follow from its totals.
pub async fn find_damage(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    tail: &Tail,
) -> sqlx::Result<Option<Damage>> {
    let state = match tail.row() {
        Ok(Some(row)) if !row.state.is_blocked() => &row.state,
        other => return Ok(other.err()),
    };
    let legs = match tail.unaccounted() {
        Ok(Some(span)) => records::legs_of(db, ledger, key, span).await?,
        Ok(None) => Vec::new(),
        Err(damage) => return Ok(Some(damage)),
    };
    Ok(tail.check(&state.settings, &legs).err())
}

/// A key's facts from the start of a span, as far as its end or `balances` balances.
pub async fn facts_in(
    db: &mut PgConnection,
    ledger: LedgerId,
    key: &Key,
    span: Span,
    balances: i64,
) -> Result<Facts, Problem> {
    let damaged = |damage: Damage| damaged_key(key, &damage);
    let tail = keys::tail(db, ledger, key, Tail::PAGES).await?;
    if let Some(damage) = find_damage(db, ledger, key, &tail).await? {
        return Err(damaged(damage));
    }
    let Some(row) = tail.row else { return Ok(Facts::default()) };

    // The page before the span lets the audit check the span's first page.
    let page_before = keys::page_before(db, ledger, key, PageNumber::of(span.first)).await?;
    let mut next = page_before.unwrap_or(PageNumber::of(span.first));
    let mut pages = Vec::new();
    loop {
        let more = keys::pages_from(db, ledger, key, next, PAGES_AT_ONCE).await?;
        let is_end = (more.len() as i64) < PAGES_AT_ONCE;
        pages.extend(more);
        let timeline = Page::results(&pages).map_err(|page| damaged(page.into()))?;
        next = pages.last().map_or(next, |page| PageNumber(page.number.0 + 1));
        let read_through = if is_end { Day::LAST } else { next.first_day().plus(-1) };

        if read_through >= span.last || is_end || timeline.balances.within(span.first..).len() as i64 >= balances {
            if !row.state.is_blocked() {
                audit(&row.state.settings, &pages, page_before.is_none(), read_through).map_err(damaged)?;
            }
            return Ok(Facts { state: Some(row.state), shortage: row.shortage, timeline });
        }
    }
}
