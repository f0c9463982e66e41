//! A commit, in four steps. Movements, settings and reruns all take them, with or without the ledger's lock.

use refold_engine::{Abort, Decision, Loaded, Prepared};

use super::answer::answer;
use super::failure::Failure;
use super::heavy;
use super::load::load;
use super::session::Session;
use super::store::store;
use super::stored::Stored;
use super::write::{Answer, Write};

pub enum Outcome {
    Answered(Box<Answered>),
    /// The ledger was not as the session took it to be, or the commit needs the lock. Nothing was stored.
    Stale,
}

pub struct Answered {
    pub prepared: Prepared,
    pub stored: Stored,
    /// One for each write.
    pub answers: Vec<Answer>,
}

pub async fn commit(session: &mut Session<'_>, writes: &[&Write]) -> Result<Outcome, Failure> {
    let requests: Vec<_> = writes.iter().map(|write| write.request(&session.head)).collect();
    let mut decision = Decision::new(&requests, session.context());
    let mut heavy_turn = None;

    while let Some(needs) = decision.needs() {
        // 1. Load what the engine asks for.
        let loaded = load(session, needs).await?;
        // 2. Decide. This is pure: it comes to a prepared commit, or to more that must be loaded.
        decision = decide(decision, loaded, session.stores_in_pieces())?;
        if heavy_turn.is_none() && heavy::is_heavy(&decision) {
            let Some(turn) = heavy::take_turn(session).await? else { return Ok(Outcome::Stale) };
            heavy_turn = Some(turn);
        }
        while session.stores_in_pieces()
            && let Some(piece) = decision.take_piece()
        {
            if !writes.iter().any(|write| write.options.dry_run) {
                session.store_piece(piece, writes).await;
            }
        }
    }
    let prepared = decision.into_prepared();

    // 3. Store it, if the head's stamp still holds. Without a transaction, it is now durable.
    let Some(stored) = store(session, writes, &prepared).await? else { return Ok(Outcome::Stale) };

    // 4. Answer. A transaction first keeps the replies to Idempotency-Keys, and commits.
    let answers = answer(writes, &prepared, &stored);
    if !session.finish(writes, &answers, &stored.head).await? {
        return Ok(Outcome::Stale);
    }
    Ok(Outcome::Answered(Box::new(Answered { prepared, stored, answers })))
}

/// A long round leaves the writer's thread to the other ledgers, and to this commit's own pieces.
fn decide(decision: Decision<'_>, loaded: Loaded, stores_in_pieces: bool) -> Result<Decision<'_>, Abort> {
    const LONG_ROUND: usize = 20_000;
    /// The days of a key's page. An item's page has fewer, and each is more work.
    const PAGE_WORK: usize = 64;
    let days: usize = loaded.tails.iter().map(|(_, tail)| tail.pages.len() * PAGE_WORK).sum();
    let legs: usize = loaded.legs.iter().map(|(_, _, legs)| legs.len()).sum();
    let rows = loaded.tails.iter().filter_map(|(_, tail)| tail.row.as_ref());
    let thresholds: usize = rows.map(|row| row.state.settings.threshold_changes.len()).sum();
    let values: usize = loaded.item_tails.iter().map(|(_, tail)| tail.pages.len() * PAGE_WORK).sum();
    let is_long = loaded.revisions.len() + days + legs + thresholds + values > LONG_ROUND;
    if stores_in_pieces || is_long || !loaded.item_histories.is_empty() {
        tokio::task::block_in_place(|| decision.decide(loaded))
    } else {
        decision.decide(loaded)
    }
}
