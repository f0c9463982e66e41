//! From one key's work to its new pages and its changed facts. Each way ends alike: fold, diff, pack.

mod adjust;
mod conflicts;
mod redo;
mod step;

use refold_protocol::KeyState;

pub(crate) use self::step::{KeyNeed, Known, Step, Update};
use crate::damage::Damage;
use crate::diff::state_change;
use crate::tail::{KeyRow, Tail};
use crate::work::Work;

/// Says what else must be loaded, or gives the update. Without `may_unblock`, a key whose last conflict ends stays
/// blocked until a rebuild.
pub(crate) fn refold(work: &Work, known: &Known, may_unblock: bool) -> Result<Step, Damage> {
    let Some(tail) = &known.tail else {
        let count = if work.rerun.is_some() { Tail::ALL_PAGES } else { Tail::PAGES };
        return Ok(Step::Needs(KeyNeed::Pages(count)));
    };
    if let Some(rerun) = &work.rerun {
        return redo::rerun(rerun, tail, known);
    }

    let old_row = tail.row()?;
    let new_key = KeyRow::default();
    let before = old_row.unwrap_or(&new_key);
    let mut state = match conflicts::next_state(work, &before.state, known) {
        Ok(state) => state,
        Err(need) => return Ok(Step::Needs(need)),
    };
    let ends_block = before.state.is_blocked() && !state.is_blocked();
    let awaits_rebuild = ends_block && !may_unblock;
    if awaits_rebuild {
        state = KeyState { settings: state.settings, ..before.state.clone() };
    }

    let row = KeyRow { state, shortage: before.shortage };
    let mut step = if row.state.is_blocked() {
        adjust::hold_back(work, tail, known, row)
    } else if ends_block {
        redo::unblock(work, tail, known, row)
    } else {
        adjust::advance(work, tail, known, &before.state.settings, row)?
    };
    if let Step::Done(update) = &mut step {
        update.changes.extend(state_change(old_row.map(|row| &row.state), &update.row.state));
        update.was_blocked = before.state.is_blocked();
        update.awaits_rebuild = awaits_rebuild;
    }
    Ok(step)
}
