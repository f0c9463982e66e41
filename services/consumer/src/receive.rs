//! Applies one batch, whole or not at all.

use itertools::Itertools;
use refold_platform::Problem;
use refold_protocol::{Batch, Event, FieldError, Invalid, Position};
use sqlx::PgConnection;

use crate::gate::{Fact, FactId, NO_DAY};
use crate::state::Consumer;
use crate::store::facts::{self, Scope};
use crate::store::ledgers::{self, Found};
use crate::store::runs;

/// Gives the position of the highest epoch.
pub async fn receive(consumer: &Consumer, mut batch: Batch) -> Result<Position, Problem> {
    consumer.service.database.workers.require(batch.ledger.as_str(), true)?;
    let incoming = read_events(&mut batch)?;
    let mut transaction = consumer.writes.begin().await?;
    let mut ledger = match ledgers::lock_or_create(&mut transaction, &batch).await? {
        Found::Locked(ledger) => *ledger,
        Found::Tombstone { next_epoch } => {
            transaction.rollback().await?;
            // If a restore has brought the ledger back, the higher epoch makes the relay resync.
            return Ok(Position { epoch: next_epoch, settled: true, ..Position::default() });
        }
    };
    let retired_before = ledger.progress.retired_passes().collect_vec();
    let Some(pass) = ledger.progress.receive(&batch) else {
        transaction.rollback().await?;
        return Ok(ledger.progress.highest());
    };

    let events = incoming.len();
    if let Err(fault) = apply(&mut transaction, Scope { ledger: ledger.id, pass }, incoming).await? {
        transaction.rollback().await?;
        note_fault(consumer, &batch, &fault).await?;
        return Err(Problem::conflict("version_conflict", fault));
    }
    ledgers::save(&mut transaction, &ledger, &batch.time_zone).await?;
    transaction.commit().await?;

    if ledger.progress.retired_passes().ne(retired_before) {
        consumer.sweep_due.notify_one();
    }
    metrics::counter!("refold_view_events_total").increment(events as u64);
    consumer.reached.send_modify(|reached| _ = reached.insert(ledger.name, ledger.progress.served().sequence));
    Ok(ledger.progress.highest())
}

async fn note_fault(consumer: &Consumer, batch: &Batch, fault: &str) -> sqlx::Result<()> {
    tracing::error!(ledger = %batch.ledger, fault, "the view has a fault");
    let mut transaction = consumer.writes.begin().await?;
    let Found::Locked(mut ledger) = ledgers::lock_or_create(&mut transaction, batch).await? else {
        return transaction.rollback().await;
    };
    ledger.progress.note_fault(batch.epoch, fault.to_owned());
    ledgers::save(&mut transaction, &ledger, &batch.time_zone).await?;
    transaction.commit().await
}

/// The batch's facts, sorted by id.
fn read_events(batch: &mut Batch) -> Result<Vec<(FactId, Fact)>, Problem> {
    // Numbers stay where JSON carries them exactly, which also leaves room for the next epoch.
    let is_number = |number| (0..1 << 53).contains(&number);
    let complete_at = batch.complete_at.map(|mark| mark.sequence);
    if ![batch.epoch, batch.after, batch.through, batch.commit, batch.head]
        .into_iter()
        .chain(complete_at)
        .all(is_number)
        || batch.after > batch.through
    {
        return Err(Problem::field(
            "data",
            Invalid::new("out_of_range", "numbers must be from 0 to 2^53-1, and after at most through"),
        ));
    }
    let read = |(index, event): (usize, Event)| {
        Fact::of(event).map_err(|invalid| FieldError { index, ..invalid.in_field("data.events") })
    };
    let facts: Result<Vec<_>, _> = std::mem::take(&mut batch.events).into_iter().enumerate().map(read).collect();
    let mut facts = facts.map_err(|error| {
        Problem::of_fields(axum::http::StatusCode::UNPROCESSABLE_ENTITY, "invalid_body", vec![error])
    })?;
    facts.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok(facts)
}

/// Passes each event through the gate, and writes the facts that changed. A contradiction ends it.
async fn apply(db: &mut PgConnection, scope: Scope, incoming: Vec<(FactId, Fact)>) -> sqlx::Result<Result<(), String>> {
    let (ids, incoming): (Vec<_>, Vec<_>) = runs::restate(db, scope, incoming).await?.into_iter().unzip();
    let (events_each, ids): (Vec<_>, Vec<_>) = ids.into_iter().dedup_with_count().unzip();
    let stored = facts::load(db, scope, &ids).await?;

    let mut new = Vec::new();
    let mut changed = Vec::new();
    let mut incoming = incoming.into_iter();
    for ((id, events), stored) in ids.iter().zip(events_each).zip(stored) {
        let (address, stored) = stored.unzip();
        let mut versions = stored.into_iter().chain(incoming.by_ref().take(events));
        let Some(mut fact) = versions.next() else { continue };
        let mut is_changed = false;
        for next in versions {
            match fact.admit(next) {
                Ok(news) => is_changed |= news,
                Err(_) => return Ok(Err(contradiction(id, &fact))),
            }
        }
        match address {
            None => new.push((id, fact)),
            Some(address) if is_changed => changed.push((address, fact)),
            Some(_) => {}
        }
    }
    facts::insert(db, scope, &new).await?;
    facts::update(db, scope, &changed).await?;
    Ok(Ok(()))
}

fn contradiction(FactId { kind, key, day }: &FactId, fact: &Fact) -> String {
    let day = if *day == NO_DAY { String::new() } else { format!(" on {day}") };
    let subject = if kind.is_of_item() { key.item.to_string() } else { key.to_string() };
    format!("version {} of the {kind} of {subject}{day} came with two contents; resync the view", fact.version)
}
