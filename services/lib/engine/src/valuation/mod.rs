//! From one item's work to its new pages and its changed values. It follows the refold of the item's keys.
//!
//! `pool` has the rules of a day. The everyday way is `advance`, and `rebuild` starts again from the records.

mod advance;
mod cause;
mod flows;
mod fold;
mod money;
mod page;
mod pool;
mod rebuild;
mod shelf;
mod step;
mod tail;
mod v1;
mod work;

use refold_protocol::{Change, ItemSettings, Valuation};

pub(crate) use self::cause::attribute;
pub(crate) use self::flows::{NetShift, net_shifts};
use self::page::{Item, Sheet};
pub use self::page::{ItemPage, ItemRow};
pub use self::rebuild::{ItemHistory, KeyHistory, Published, held_back_value};
pub(crate) use self::step::{ItemUpdate, Known, Stop};
pub use self::tail::{ItemTail, Presence, ValuesWithin};
pub(crate) use self::work::{ItemWork, KeyOutcome};

/// `None` for an item that still waits for its first rerun, which will find this commit's records.
pub(crate) fn revalue(work: &ItemWork, known: &Known, valuation: Valuation) -> Result<Option<ItemUpdate>, Stop> {
    let Some(tail) = &known.tail else { return Err(Stop::NeedsPage(work.first_day())) };
    let before = match &tail.presence {
        _ if work.rerun.is_some() => return rebuild::against_outbox(work, known, valuation).map(Some),
        Presence::Queued => return Ok(None),
        Presence::Unvalued => return rebuild::against_outbox(work, known, valuation).map(Some),
        Presence::Valued(row) => Some(row.read()?),
        Presence::New => None,
    };

    let mut item = before.clone().unwrap_or_else(|| Item::new(ItemSettings::default_in(valuation), valuation));
    item.set_blocked_keys(item.blocked_keys + work.blocked_keys_shift());
    if let Some(settings) = &work.settings {
        item.state.settings = settings.clone();
    }

    let mut update = match &before {
        Some(_) if item.is_blocked() => ItemUpdate::of(item),
        None if item.is_blocked() => ItemUpdate { pages: vec![Sheet::blank().pack()], ..ItemUpdate::of(item) },
        Some(before) if before.is_blocked() || before.state.settings.method != item.state.settings.method => {
            rebuild::against_pages(work, known, before, valuation)?
        }
        _ => advance::advance(work, tail, before.as_ref(), item)?,
    };
    if before.is_none_or(|before| before.state != update.item.state) {
        update.changes.push(Change::ItemStated(Box::new(update.item.state.clone())));
    }
    Ok(Some(update))
}
