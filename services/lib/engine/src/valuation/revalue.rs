//! Chooses how an item is valued again.

use refold_protocol::{Change, ItemSettings, Valuation};

use super::known::Known;
use super::sheet::{Item, Sheet};
use super::stop::Stop;
use super::tail::Presence;
use super::update::ItemUpdate;
use super::work::ItemWork;
use super::{advance, rebuild};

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
