//! Why a day's close is what it is, and what it was before.

use std::collections::{HashMap, VecDeque};

use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_engine::{Effect, Leg};
use refold_platform::Problem;
use refold_platform::http::{DayFilter, KeyFilter};
use refold_protocol::{Change, Day, Facts, Figures, Key, Quantity, StoredRecord};
use sqlx::PgConnection;

use crate::replies::{CountVariance, ExplainedMovement, Explanation, Statement};
use crate::store::ledgers::Head;
use crate::store::movements::{self, Selection};
use crate::store::records::{self, Days};
use crate::store::{published, settings};

const MAX_MOVEMENTS: i64 = 10_000;
const MAX_STATEMENTS: usize = 1_000;

pub async fn explain(db: &mut PgConnection, head: &Head, key: Key, day: Day) -> Result<Explanation, Problem> {
    let facts = published::facts(db, head.id, &key, head.commit).await?;
    let state =
        facts.state.as_ref().ok_or_else(|| Problem::not_found("key_not_found", format!("nothing names {key}")))?;
    let figures = Figures { close: facts.close_on(day), threshold: state.settings.threshold_on(day) };
    let previous_close = facts.close_on(day.plus(-1));

    let legs = records::legs(db, head.id, &[Days { place: 0, key: &key, first: day, last: day }]).await?;
    let legs =
        legs.into_iter().map(|(_, leg)| leg).sorted_by(|one, other| one.order().cmp(&other.order())).collect_vec();
    let selection = Selection {
        key: KeyFilter { item: Some(key.item.clone()), location: Some(key.location.clone()) },
        days: DayFilter { from: Some(day), to: Some(day) },
        ..Selection::default()
    };
    let records: Vec<_> = movements::applying(db, head.id, selection, Some(MAX_MOVEMENTS)).try_collect().await?;
    let (movements, count) = walk(previous_close, &legs, records);

    // A day without movements shares its story with the day whose close it carries.
    let carried_from = facts.timeline.balances.within(..=day).last().map(|(day, _)| *day);
    let (mut history, more_history) = statements(db, head, &key, day, carried_from).await?;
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
    let (mut movements, mut count) = (Vec::new(), None);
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
async fn statements(
    db: &mut PgConnection,
    head: &Head,
    key: &Key,
    day: Day,
    carried_from: Option<Day>,
) -> sqlx::Result<(Vec<Statement>, bool)> {
    let (mut facts, mut reached, mut more) = (Facts::default(), carried_from.is_none(), false);
    let mut history = VecDeque::<Statement>::new();
    published::replay(db, head.id, key, head.commit, |commit, committed_at, of_key| {
        for change in of_key.changes {
            reached |= matches!(change, Change::BalanceStated(stated, _) if Some(stated) >= carried_from);
            facts.apply(change);
        }
        // A commit's last part has the last word.
        history.pop_back_if(|last| last.commit == commit);
        let (before, close) = (history.back().map(|last| last.close), facts.close_on(day));
        if reached && before != Some(close) {
            let (cause, records, settings) = ((&of_key.cause).into(), Vec::new(), Vec::new());
            history.push_back(Statement { commit, committed_at, before, close, cause, records, settings });
        }
        if history.len() > MAX_STATEMENTS {
            more = history.pop_front().is_some();
        }
    })
    .await?;
    Ok((history.into(), more))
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
