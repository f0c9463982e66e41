//! A deep correction restates a long run of one key's balances, or of one item's values, in one version. Where that is
//! above the stored version the gate can have only one answer, so the run is written in one scan, without being read.
//!
//! This repeats one case of [`Fact::admit`] in SQL, because reading and rewriting each row is most of what a deep
//! correction would cost the view.

use refold_protocol::{Day, FactKind, Name};
use sqlx::PgConnection;
use sqlx::types::Json;

use super::facts::{Scope, is_near};
use crate::gate::{Content, Fact, FactId};
use crate::stored::{ValuedV1, kind};

/// A shorter run does not earn its round trip.
const SHORTEST: usize = 100;

/// Restates what it can of some facts sorted by id, and gives back the others.
pub async fn restate(
    db: &mut PgConnection,
    scope: Scope,
    mut facts: Vec<(FactId, Fact)>,
) -> sqlx::Result<Vec<(FactId, Fact)>> {
    let mut done = Vec::with_capacity(facts.len());
    for run in facts.chunk_by(continues) {
        let days = if run.len() < SHORTEST { Vec::new() } else { restate_run(db, scope, run).await? };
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
    let is_daily = matches!(id.kind, FactKind::Balance | FactKind::Value);
    is_daily && is_near(id, next_id) && id.day < next_id.day && origin(fact) == origin(next)
}

/// Gives the days that it changed, in order. It leaves withdrawals and new days alone.
async fn restate_run(db: &mut PgConnection, scope: Scope, run: &[(FactId, Fact)]) -> sqlx::Result<Vec<Day>> {
    let (first, fact) = &run[0];
    let (last, _) = &run[run.len() - 1];
    let closes = (first.kind == FactKind::Balance).then(|| by_day(run, |content| content.close));
    let values =
        (first.kind == FactKind::Value).then(|| by_day(run, |content| content.valued.as_ref().map(ValuedV1::from)));
    sqlx::query_file_scalar!(
        "sql/restate_run.sql",
        scope.ledger,
        scope.pass,
        kind::number(first.kind),
        first.key.item.as_str(),
        first.key.location.as_str(),
        first.day,
        last.day,
        closes as _,
        fact.version,
        fact.committed_at,
        fact.cause,
        fact.cause_id.as_ref().map(Name::as_str),
        fact.cause_revision as _,
        values as _,
    )
    .fetch_one(db)
    .await
}

/// An element for each calendar day of the run. As JSON, because PostgreSQL finds an element of a numeric array by
/// walking it from the start.
fn by_day<T>(run: &[(FactId, Fact)], figure: impl Fn(&Content) -> Option<T>) -> Json<Vec<Option<T>>> {
    let first_day = run[0].0.day;
    let mut figures = Vec::new();
    for (id, fact) in run {
        figures.resize_with((id.day.number() - first_day.number()) as usize, || None);
        figures.push(figure(&fact.content));
    }
    Json(figures)
}
