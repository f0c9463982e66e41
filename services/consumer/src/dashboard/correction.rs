//! Finds a key's last correction from its balances alone. Each keeps the close of its second highest version, which
//! is the same whatever order events arrive in.

use std::collections::BTreeMap;

use itertools::Itertools;
use refold_protocol::{Day, Quantity, Revision};

use crate::gate::Fact;

pub struct Correction {
    /// The first balance that it changed. Its version and cause are the correction's.
    pub first: (Day, Fact),
    pub days_changed: usize,
    /// The closes as they stood before it, as far as they are still known.
    pub before: BTreeMap<Day, Quantity>,
}

/// A correction is a commit that changed the past, as opposed to adding to the newest day: an amendment, a
/// cancellation, a late movement, a setting or a rerun.
pub fn last(balances: &BTreeMap<Day, Fact>) -> Option<Correction> {
    let commits = balances.iter().into_group_map_by(|(_, fact)| fact.version);
    let corrects = |changed: &[(&Day, &Fact)]| {
        let (first_day, first) = changed[0];
        let is_late = balances
            .range(first_day.plus(1)..)
            .any(|(_, later)| later.earlier_version.unwrap_or(later.version) < first.version);
        is_late || first.cause_revision != Some(Revision::FIRST)
    };
    let restating =
        commits.into_iter().filter(|(_, changed)| changed.iter().any(|(_, fact)| fact.earlier_version.is_some()));
    let (version, changed) = restating.sorted_by_key(|(version, _)| -version).find(|(_, changed)| corrects(changed))?;

    let before = balances.iter().filter_map(|(day, fact)| match fact.earlier_version {
        _ if fact.version < version => Some((*day, fact.content.close?)),
        Some(earlier) if earlier < version => Some((*day, fact.earlier_close?)),
        _ => None,
    });
    Some(Correction {
        first: (*changed[0].0, changed[0].1.clone()),
        days_changed: changed.len(),
        before: before.collect(),
    })
}
