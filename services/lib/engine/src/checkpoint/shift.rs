//! How one commit moved a key's closes. A correction moves a long run of them by one amount, so this takes a few
//! bytes where its events take thousands.

use itertools::Itertools;
use refold_protocol::{Cause, Change, Commit, Day, FactKind, Facts, Instant, KeyChanges, Quantity};

#[derive(Clone, Debug, PartialEq)]
pub struct Shift {
    pub commit: Commit,
    pub committed_at: Instant,
    /// The last day whose balance it stated.
    pub last_stated: Option<Day>,
    /// What it added to the opening stock.
    pub(super) opening: Quantity,
    /// What it added to the close, from each of these days on.
    pub(super) steps: Vec<(Day, Quantity)>,
    /// Each run of its events: the first day whose balance that changed, and its cause. There is at least one.
    pub(super) causes: Vec<(Option<Day>, Cause)>,
}

impl Shift {
    /// Applies what a commit said of a key, which must be something, to the key's facts.
    pub fn apply(facts: &mut Facts, commit: Commit, committed_at: Instant, runs: Vec<KeyChanges>) -> Self {
        let causes = runs.iter().map(|run| (balance_days(&run.changes).min(), run.cause.clone())).collect();
        let changes = runs.into_iter().flat_map(|run| run.changes).collect_vec();
        let stated = changes.iter().filter(|change| matches!(change, Change::BalanceStated(..)));
        let last_stated = stated.filter_map(Change::day).max();

        let opening_before = facts.opening();
        let days = days_to_compare(facts, &changes);
        let closes_before = days.iter().map(|day| facts.close_on(*day)).collect_vec();
        facts.apply_all(changes);

        let opening = facts.opening() - opening_before;
        let mut steps = Vec::new();
        for (day, before) in days.into_iter().zip(closes_before) {
            let by = facts.close_on(day) - before;
            if by != steps.last().map_or(opening, |(_, last)| *last) {
                steps.push((day, by));
            }
        }
        Self { commit, committed_at, last_stated, opening, steps, causes }
    }

    /// What it added to the close of any calendar day.
    pub fn by(&self, day: Day) -> Quantity {
        let reached = self.steps.partition_point(|(from, _)| *from <= day);
        self.steps[..reached].last().map_or(self.opening, |(_, by)| *by)
    }

    /// The last balance up to `day` decides that day's close. Without one, it is the opening stock, which the key's
    /// own event states last.
    pub fn cause(&self, day: Day) -> &Cause {
        let deciding = self.causes.iter().rfind(|(first, _)| first.is_some_and(|first| first <= day));
        &deciding.unwrap_or(&self.causes[self.causes.len() - 1]).1
    }
}

fn balance_days(changes: &[Change]) -> impl Iterator<Item = Day> {
    changes.iter().filter(|change| change.event_type().fact() == FactKind::Balance).filter_map(Change::day)
}

/// A step is on a changed day, or where a carried close ends: on the next balance, or for the opening stock the first.
fn days_to_compare(facts: &Facts, changes: &[Change]) -> Vec<Day> {
    let balances = &facts.timeline.balances;
    let mut days = Vec::from_iter(balances.days().next());
    for day in balance_days(changes) {
        days.push(day);
        days.extend(balances.within(day.plus(1)..).first().map(|(next, _)| *next));
    }
    days.sort();
    days.dedup();
    days
}
