//! Why an item's value on a day is what it is, and what it was before.

use std::collections::VecDeque;
use std::ops::Range;

use refold_api::ingest::{ExplainedValue, ValueStatement};
use refold_platform::Problem;
use refold_protocol::{Change, Commit, Day, EventCause, ItemFacts, KeyChanges, Name};
use sqlx::PgConnection;

use crate::past;
use crate::store::ledgers::Head;
use crate::store::published::{self, Said, Trail};

const MAX_STATEMENTS: usize = 1_000;

/// `None` until the ledger has valued the item.
pub async fn explain_value(
    db: &mut PgConnection,
    head: &Head,
    item: &Name,
    day: Day,
) -> Result<Option<ExplainedValue>, Problem> {
    if head.valuation().is_none() {
        return Ok(None);
    }
    let trail = Trail::of_item(db, head, item).await?;
    let (facts, gaps) = published::item_facts(db, head.id, &trail, head.commit).await?;
    past::require_events(db, head, trail.subject(), &gaps, head.commit).await?;
    let (Some(state), Some(value)) = (&facts.state, facts.value_on(day)) else { return Ok(None) };

    let mut story = Story {
        day,
        carried_from: facts.values.within(..=day).last().map(|(day, _)| *day),
        untrue: published::untrue_commits(db, head.id, trail.subject(), &gaps).await?,
        facts: ItemFacts::default(),
        statements: VecDeque::new(),
        has_more: false,
    };
    // The gaps have been dealt with, in this same snapshot.
    let _ = published::replay(db, head.id, &trail, head.commit, |said| story.hear(said)).await?;
    Ok(Some(ExplainedValue {
        status: state.status,
        method: state.settings.method,
        previous_value: facts.value_on(day.plus(-1)).unwrap_or(value),
        value,
        day: facts.values.on(day),
        history: story.statements.into(),
        more_history: story.has_more,
    }))
}

/// Each commit that changed a day's figures, from the one with which the item's values first reached that far.
struct Story {
    day: Day,
    /// The last day up to that one which has a value now.
    carried_from: Option<Day>,
    /// Lost events falsify what these commits seem to have said.
    untrue: Range<Commit>,
    facts: ItemFacts,
    statements: VecDeque<ValueStatement>,
    has_more: bool,
}

impl Story {
    fn hear(&mut self, said: Said) {
        let Said { commit, committed_at, .. } = said;
        let cause = cause_of_value(&said.changes, self.day);
        self.facts.apply_all(said.into_changes());

        let last = self.statements.back();
        let has_reached_day =
            last.is_some() || self.facts.values.iter().last().map(|(day, _)| *day) >= self.carried_from;
        let Some(value) = self.facts.value_on(self.day).filter(|_| has_reached_day) else { return };
        let day = self.facts.values.on(self.day);
        let last = last.filter(|_| commit != self.untrue.end);
        if self.untrue.contains(&commit) || last.is_some_and(|last| last.value == value && last.day == day) {
            return;
        }
        let before = last.map(|last| last.value);
        self.statements.push_back(ValueStatement { commit, committed_at, before, value, day, cause });
        if self.statements.len() > MAX_STATEMENTS {
            self.statements.pop_front();
            self.has_more = true;
        }
    }
}

/// The last value up to `day` decides. Without one it is the opening value, which the item's own event states last.
fn cause_of_value(runs: &[KeyChanges], day: Day) -> EventCause {
    let decides = |change: &Change| change.day().is_some_and(|changed| changed <= day);
    let deciding = runs.iter().rfind(|run| run.changes.iter().any(decides));
    (&deciding.unwrap_or(&runs[runs.len() - 1]).cause).into()
}
