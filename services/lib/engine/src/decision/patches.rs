//! Admits a large request of settings a slice of keys at a time. Its own size says little about its work, since each
//! key that it names may have 1,000 threshold changes stored.
//!
//! A refused request must leave no trace. So if it can be refused at all, every slice is checked before any is admitted.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use refold_protocol::{Day, Key, SettingsPatch};

use super::prepared::{Abort, Prepared};
use crate::admission::{Admission, NewSettings, Terms};
use crate::needs::{Loaded, Needs};
use crate::request::{Input, Refusal, Request, Rules};
use crate::stock::Stock;
use crate::tail::Tail;
use crate::work::Work;

/// The most settings that are admitted at once. A request with more is sliced, if it is alone in its group.
pub const SETTINGS_AT_ONCE: usize = 24;

/// All the patches of some keys, each with its place in the request, in that order.
type Slice<'a> = Vec<(usize, &'a SettingsPatch)>;

#[derive(Default)]
pub(super) struct Patches<'a> {
    rules: Rules,
    to_check: VecDeque<Slice<'a>>,
    to_admit: VecDeque<Slice<'a>>,
    /// The admitted keys that have threshold changes stored, and keep them as they are.
    pub keeping_changes: HashSet<Key>,
}

impl<'a> Patches<'a> {
    /// Empty unless the group is one large request of settings.
    pub fn of(requests: &[Request<'a>]) -> Self {
        let &[Request { input: Input::Settings(patches), rules, .. }] = requests else { return Self::default() };
        if patches.len() <= SETTINGS_AT_ONCE {
            return Self::default();
        }
        let by_key = patches.iter().enumerate().sorted_by_key(|&(_, patch)| &patch.key).collect_vec();
        let of_each_key = by_key.chunk_by(|(_, one), (_, next)| one.key == next.key).collect_vec();
        let mut to_admit: VecDeque<Slice> = of_each_key.chunks(SETTINGS_AT_ONCE).map(<[_]>::concat).collect();
        for slice in &mut to_admit {
            slice.sort_by_key(|(index, _)| *index);
        }

        let may_be_refused = rules.closed_through.is_some()
            || rules.reject_negative
            || patches.iter().any(|it| it.threshold_from.is_some());
        let to_check = if may_be_refused { to_admit.clone() } else { VecDeque::new() };
        Self { rules, to_check, to_admit, keeping_changes: HashSet::default() }
    }

    /// The tails of the next slice's keys. `None` once there is no slice left.
    pub fn needs(&self) -> Option<Needs<'a>> {
        let (slice, pages) = match self.to_check.front() {
            Some(slice) if self.rules.reject_negative => (slice, Tail::ALL_PAGES),
            Some(slice) => (slice, 0),
            None => (self.to_admit.front()?, Tail::PAGES),
        };
        let keys = slice.iter().map(|(_, patch)| &patch.key).sorted().dedup();
        Some(Needs { tails: keys.map(|key| (key.clone(), pages)).collect(), ..Needs::default() })
    }

    /// Takes the next slice, and gives its keys' work in order. A slice that is only checked has none.
    pub fn admit(&mut self, tails: &[(Key, Tail)], prepared: &mut Prepared) -> Result<Vec<(Key, Work)>, Abort> {
        let is_check = !self.to_check.is_empty();
        let slice = self.to_check.pop_front().or_else(|| self.to_admit.pop_front()).unwrap_or_default();
        let stocks = if is_check && self.rules.reject_negative { stocks(tails)? } else { HashMap::default() };
        let mut admission = Admission::new(Loaded { tails: tails.to_vec(), ..Loaded::default() }, stocks, None);
        let terms = Terms { rules: self.rules, ..Terms::default() };
        if let Err(refusal) = admission.admit(self.rules, |it| it.take_settings(slice, terms)) {
            self.refuse(refusal, prepared);
            return Ok(Vec::new());
        }
        if is_check {
            return Ok(Vec::new());
        }

        let admitted = admission.finish();
        let keeping = admitted.settings.iter().filter(|new| keeps_changes(new, tails));
        self.keeping_changes.extend(keeping.map(|new| new.key.clone()));
        prepared.is_commit |= !admitted.work.is_empty();
        prepared.settings += admitted.settings.len();
        prepared.rows.settings.extend(admitted.settings);
        Ok(admitted.work)
    }

    /// The checks go on, because the refusal must name the first patch at fault, in whichever slice that is.
    fn refuse(&mut self, refusal: Refusal, prepared: &mut Prepared) {
        self.to_admit.clear();
        prepared.is_commit = false;
        let verdict = &mut prepared.verdicts[0];
        if !verdict.as_ref().is_err_and(|earlier| index_at_fault(earlier) < index_at_fault(&refusal)) {
            *verdict = Err(refusal);
        }
    }
}

fn stocks(whole_tails: &[(Key, Tail)]) -> Result<HashMap<Key, Stock>, Abort> {
    let stock = |(key, tail): &(Key, Tail)| match Stock::read(tail, Day::FIRST, BTreeMap::new()) {
        Ok(stock) => Ok((key.clone(), stock)),
        Err(damage) => Err(Abort::Damaged(key.clone(), damage)),
    };
    whole_tails.iter().map(stock).collect()
}

fn keeps_changes(new: &NewSettings, tails: &[(Key, Tail)]) -> bool {
    let changes = &new.settings.threshold_changes;
    let stored = || tails.iter().find(|(key, _)| *key == new.key)?.1.row.as_ref();
    !changes.is_empty() && stored().is_some_and(|row| row.state.settings.threshold_changes == *changes)
}

fn index_at_fault(refusal: &Refusal) -> Option<usize> {
    match refusal {
        Refusal::ClosedSettings { index, .. } | Refusal::InsufficientStock { index, .. } => Some(*index),
        Refusal::Invalid(error) => Some(error.index),
        _ => None,
    }
}
