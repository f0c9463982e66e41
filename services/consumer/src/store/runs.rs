//! A deep correction restates a long run of one key's balances in one version. Where that is above the stored
//! version the gate can have only one answer, so the run is written in one scan, without being read first.

use refold_protocol::{Day, FactKind, Quantity};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::facts::{Place, is_near, number};
use crate::gate::{Fact, FactId};

/// A shorter run does not earn its round trip.
const SHORTEST: usize = 100;

/// Restates what it can of some facts sorted by id, and gives back the others.
pub async fn restate(
    db: &mut PgConnection,
    place: Place,
    mut facts: Vec<(FactId, Fact)>,
) -> sqlx::Result<Vec<(FactId, Fact)>> {
    let mut done = Vec::with_capacity(facts.len());
    for run in facts.chunk_by(continues) {
        let days = if run.len() < SHORTEST { Vec::new() } else { restate_run(db, place, run).await? };
        done.extend(run.iter().map(|(id, _)| days.binary_search(&id.day).is_ok()));
    }
    let mut done = done.into_iter();
    facts.retain(|_| done.next() == Some(false));
    Ok(facts)
}

fn continues((id, fact): &(FactId, Fact), (next_id, next): &(FactId, Fact)) -> bool {
    fn origin(fact: &Fact) -> impl PartialEq {
        (fact.version, fact.committed_at, &fact.cause, &fact.cause_id, fact.cause_revision)
    }
    id.kind == FactKind::Balance && is_near(id, next_id) && id.day < next_id.day && origin(fact) == origin(next)
}

/// Gives the days that it changed, in order. It leaves withdrawals and new days alone.
async fn restate_run(db: &mut PgConnection, place: Place, run: &[(FactId, Fact)]) -> sqlx::Result<Vec<Day>> {
    let ((first, fact), (last, _)) = (&run[0], &run[run.len() - 1]);
    let place_of = |day: Day| (day.number() - first.day.number()) as usize;
    // As JSON, because PostgreSQL finds an element of a numeric array by walking it from the start.
    let mut closes: Vec<Option<Quantity>> = vec![None; place_of(last.day) + 1];
    run.iter().for_each(|(id, fact)| closes[place_of(id.day)] = fact.content.close);

    let sql = "WITH restated AS (
                   UPDATE view.facts SET earlier_version = version, earlier_close = close, withdrawn = false,
                       close = ($8 ->> (day - $6))::numeric, version = $9, committed_at = $10,
                       cause = $11, cause_id = $12, cause_revision = $13
                   WHERE (ledger, pass, kind, item, location) = ($1, $2, $3, $4, $5) AND day BETWEEN $6 AND $7
                     AND version < $9 AND $8 ->> (day - $6) IS NOT NULL
                   RETURNING day)
               SELECT ARRAY(SELECT day FROM restated ORDER BY day)";
    let query = sqlx::query_scalar(sql).bind(place.ledger).bind(place.pass).bind(number(first.kind));
    (query.bind(&first.key.item).bind(&first.key.location).bind(first.day).bind(last.day).bind(Json(closes)))
        .bind(fact.version)
        .bind(fact.committed_at)
        .bind(&fact.cause)
        .bind(&fact.cause_id)
        .bind(fact.cause_revision)
        .fetch_one(db)
        .await
}
