//! Suggests the key that a mistyped one was meant to be.

use futures_util::TryStreamExt;
use refold_platform::Problem;
use refold_protocol::{Key, LedgerName, Name};
use sqlx::PgPool;

use crate::store::{keys, ledgers};

/// An item that takes more edits than this, letter case aside, is another item.
const MOST_EDITS: usize = 3;

/// Completes an `unknown_key` problem. It reads the ledger's keys, so the writer does not do it under the lock.
pub async fn suggest(pool: &PgPool, ledger: &LedgerName, mut problem: Problem) -> Problem {
    let Some((item, location)) = problem.particulars.item.clone().zip(problem.particulars.location.clone()) else {
        return problem;
    };
    if let Ok(Some(key)) = nearest(pool, ledger, &Key { item, location }).await {
        let question = format!(". Did you mean {key}?");
        problem.detail += &question;
        for error in &mut problem.errors {
            error.detail += &question;
        }
        problem.particulars.nearest = Some(key);
    }
    problem
}

async fn nearest(pool: &PgPool, ledger: &LedgerName, typed: &Key) -> Result<Option<Key>, Problem> {
    let mut db = pool.acquire().await?;
    let head = ledgers::head(&mut db, ledger).await?;
    let length = typed.item.as_str().chars().count();
    let most_edits = MOST_EDITS.min(length.div_ceil(3));
    let mut candidates = keys::with_items_of_length(&mut db, head.id, length - most_edits..=length + most_edits);
    let mut best = None;
    while let Some(key) = candidates.try_next().await? {
        let item_edits = edits(&key.item, &typed.item);
        if item_edits <= most_edits {
            let scored = (item_edits, edits(&key.location, &typed.location), key);
            best = best.into_iter().chain([scored]).min();
        }
        tokio::task::coop::consume_budget().await;
    }
    Ok(best.map(|(.., key)| key))
}

fn edits(one: &Name, other: &Name) -> usize {
    strsim::osa_distance(&one.as_str().to_lowercase(), &other.as_str().to_lowercase())
}
