//! A key's state after a commit. It lists only the first of its conflicts, and counts the rest.

use itertools::Itertools;
use refold_protocol::KeyState;

use super::step::{KeyNeed, Known};
use crate::work::Work;

/// The state, or what must be loaded to fill its list again.
pub(super) fn next_state(work: &Work, before: &KeyState, known: &Known) -> Result<KeyState, KeyNeed> {
    let begun = &work.conflicts_begun;
    let ended = &work.conflicts_ended;

    let mut ids = &before.conflicts;
    let mut knows_all = ids.len() as u64 == before.conflict_count;
    if let Some(first) = ids.first().filter(|_| !knows_all && !ended.is_empty()) {
        let limit = KeyState::MAX_LISTED + ended.len();
        ids = known.conflicts.as_ref().ok_or_else(|| KeyNeed::Conflicts { from: first.clone(), limit })?;
        knows_all = ids.len() < limit;
    }

    let lasting = ids.iter().filter(|id| !ended.contains_key(id));
    let conflicts = lasting.merge(begun.keys()).dedup().cloned().collect();
    let count = (before.conflict_count + begun.len() as u64).saturating_sub(ended.len() as u64);
    let settings = work.settings.as_ref().unwrap_or(&before.settings).clone();
    Ok(KeyState::new(settings, conflicts, (!knows_all).then_some(count)))
}
