//! Why a day's close is what it is, and what it was before.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_engine::{Effect, Leg, Shift, Span};
use refold_platform::Problem;
use refold_platform::http::{DayFilter, KeyFilter, fill_page};
use refold_protocol::{Commit, Day, Figures, Key, Quantity, StoredRecord};
use sqlx::PgConnection;

use crate::explain_value::explain_value;
use crate::past;
use crate::store::ledgers::Head;
use crate::store::movements::{self, Selection};
use crate::store::{published, records, settings};
use refold_api::ingest::{CountVariance, ExplainedMovement, Explanation, Statement};

const MAX_MOVEMENTS: i64 = 10_000;
const MAX_STATEMENTS: usize = 1_000;

pub async fn explain(db: &mut PgConnection, head: &Head, key: Key, day: Day) -> Result<Explanation, Problem> {
    let (facts, gaps) = published::facts(db, head.id, &key, head.commit).await?;
    past::require_records(db, head, &key, &facts).await?;
    past::require_events(db, head, &key, &gaps, head.commit).await?;
    let Some(state) = &facts.state else {
        return Err(Problem::not_found("key_not_found", format!("nothing names {key}")));
    };
    let figures = Figures { close: facts.close_on(day), threshold: state.settings.threshold_on(day) };
    let previous_close = facts.close_on(day.plus(-1));

    let mut legs = records::legs_of(db, head.id, &key, Span::of_day(day)).await?;
    legs.sort_by(|one, other| one.order().cmp(&other.order()));
    let selection = Selection {
        key: KeyFilter { item: Some(key.item.clone()), location: Some(key.location.clone()) },
        days: DayFilter { from: Some(day), to: Some(day) },
        ..Selection::default()
    };
    let (records, _) = fill_page(movements::applying(db, head.id, selection, Some(MAX_MOVEMENTS))).await?;
    let (movements, count) = walk(previous_close, &legs, records);
    if movements.last().map_or(previous_close, |last| last.stock) != figures.close && !state.is_blocked() {
        past::require_all_records(db, head).await?;
    }

    // A day without movements shares its story with the day whose close it carries.
    let carried_from = facts.timeline.balances.within(..=day).last().map(|(day, _)| *day);
    let untrue = published::untrue_commits(db, head.id, &key, &gaps).await?;
    let (mut history, more_history) = statements(db, head, &key, day, carried_from, untrue).await?;
    add_causes(db, head, &key, day, &mut history).await?;

    Ok(Explanation {
        day,
        status: state.status(),
        active: carried_from == Some(day),
        previous_close,
        close: figures.close,
        threshold: figures.threshold,
        low: (!state.is_blocked()).then(|| figures.is_low()),
        more_movements: movements.len() < legs.len(),
        movements,
        count,
        history,
        more_history,
        valuation: explain_value(db, head, &key.item, day).await?,
        lost_commits: gaps.lost_commits,
        commit: head.commit,
        key,
    })
}

/// Takes the day's legs in order, keeping the running stock.
fn walk(
    mut stock: Quantity,
    legs: &[Leg],
    records: Vec<StoredRecord>,
) -> (Vec<ExplainedMovement>, Option<CountVariance>) {
    let mut records: HashMap<_, _> = records.into_iter().map(|stored| (stored.record.id.clone(), stored)).collect();
    let mut movements = Vec::new();
    let mut count = None;
    for leg in legs {
        let effect = match leg.effect {
            Effect::Add(quantity) => quantity,
            Effect::Count(counted) => {
                count = Some(CountVariance { id: leg.id.clone(), expected: stock, counted, variance: counted - stock });
                counted - stock
            }
        };
        stock += effect;
        movements.extend(records.remove(&leg.id).map(|record| ExplainedMovement { record, effect, stock }));
    }
    (movements, count)
}

/// Each commit that changed the day's close, from the one with which the key's history first reached that far.
/// The `untrue` commits are left out, since lost events falsify what they seem to have said.
async fn statements(
    db: &mut PgConnection,
    head: &Head,
    key: &Key,
    day: Day,
    carried_from: Option<Day>,
    untrue: Range<Commit>,
) -> sqlx::Result<(Vec<Statement>, bool)> {
    let mut has_reached_day = carried_from.is_none();
    let mut history = VecDeque::<Statement>::new();
    let mut has_more = false;
    let mut close = Quantity::ZERO;
    let mut last_close = None;
    let visit = |shift: Shift| {
        let Shift { commit, committed_at, .. } = shift;
        close += shift.by(day);
        has_reached_day |= shift.last_stated >= carried_from;
        if !has_reached_day {
            return;
        }
        let before = last_close.replace(close).filter(|_| commit != untrue.end);
        if before != Some(close) && !untrue.contains(&commit) {
            let cause = shift.cause(day).into();
            let statement =
                Statement { commit, committed_at, before, close, cause, records: Vec::new(), settings: Vec::new() };
            history.push_back(statement);
        }
        if history.len() > MAX_STATEMENTS {
            history.pop_front();
            has_more = true;
        }
    };
    // The caller has dealt with the gaps, in this same snapshot.
    let _ = published::shifts(db, head, key, visit).await?;
    Ok((history.into(), has_more))
}

async fn add_causes(
    db: &mut PgConnection,
    head: &Head,
    key: &Key,
    day: Day,
    history: &mut [Statement],
) -> sqlx::Result<()> {
    let commits = history.iter().map(|statement| statement.commit).collect_vec();
    for record in movements::bearing_on(db, head.id, key, day, &commits, MAX_MOVEMENTS).await? {
        if let Ok(place) = commits.binary_search(&record.receipt.commit) {
            history[place].records.push(record);
        }
    }
    let mut changes = settings::history(db, head.id, Some(key), head.commit);
    while let Some(settings) = changes.try_next().await? {
        if let Ok(place) = commits.binary_search(&settings.receipt.commit) {
            history[place].settings.push(settings);
        }
    }
    Ok(())
}
