//! What the valuing of an item is given.

use std::collections::BTreeMap;

use foldhash::HashMap;
use refold_protocol::{ItemFacts, ItemSettings, Name, Price, Quantity};

use super::tail::ItemTail;
use crate::totals::Leg;

/// What has been loaded of one item so far.
#[derive(Debug, Default)]
pub(crate) struct Known {
    pub tail: Option<ItemTail>,
    pub history: Option<ItemHistory>,
}

/// All that the ledger knows of an item, as it stood before the commit.
#[derive(Debug)]
pub struct ItemHistory {
    /// The last in the log.
    pub settings: Option<ItemSettings>,
    /// By location.
    pub keys: BTreeMap<Name, KeyHistory>,
    /// Of the applying receipts that have one, by id.
    pub prices: HashMap<Name, Price>,
    /// With all its pages.
    pub stored: ItemTail,
    /// Only if it was asked for.
    pub published: Option<Published>,
}

#[derive(Debug, Default)]
pub struct KeyHistory {
    pub opening: Quantity,
    pub is_blocked: bool,
    /// All that apply.
    pub legs: Vec<Leg>,
}

/// An item's facts as its events have stated them.
#[derive(Debug, Default)]
pub struct Published {
    pub facts: ItemFacts,
    /// An admin has accepted the loss of some of those events, and no rerun has made up for them yet.
    pub lacks_events: bool,
}
