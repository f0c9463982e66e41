//! What a commit changed about a key or an item: one change for each fact.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Day, DayValue, ItemState, Key, Name, Quantity, Revision, Settings, Status, words};

words! {
    /// The kinds of fact.
    pub enum FactKind {
        Balance = "balance",
        Alert = "alert",
        Recovery = "recovery",
        Shortage = "shortage",
        Key = "key",
        Value = "value",
        Item = "item",
    }
}

words! {
    /// What happened to a fact. Skip the types that you don't know.
    pub enum EventType {
        BalanceStated = "balance.stated",
        BalanceWithdrawn = "balance.withdrawn",
        AlertRaised = "alert.raised",
        AlertRestated = "alert.restated",
        AlertWithdrawn = "alert.withdrawn",
        RecoveryStated = "recovery.stated",
        RecoveryWithdrawn = "recovery.withdrawn",
        ShortageOpened = "shortage.opened",
        ShortageClosed = "shortage.closed",
        KeyBlocked = "key.blocked",
        KeyUnblocked = "key.unblocked",
        KeyStated = "key.stated",
        ValueStated = "value.stated",
        ValueWithdrawn = "value.withdrawn",
        ItemStated = "item.stated",
    }
}

impl EventType {
    pub fn fact(self) -> FactKind {
        match self {
            Self::BalanceStated | Self::BalanceWithdrawn => FactKind::Balance,
            Self::AlertRaised | Self::AlertRestated | Self::AlertWithdrawn => FactKind::Alert,
            Self::RecoveryStated | Self::RecoveryWithdrawn => FactKind::Recovery,
            Self::ShortageOpened | Self::ShortageClosed => FactKind::Shortage,
            Self::KeyBlocked | Self::KeyUnblocked | Self::KeyStated => FactKind::Key,
            Self::ValueStated | Self::ValueWithdrawn => FactKind::Value,
            Self::ItemStated => FactKind::Item,
        }
    }

    /// Whether the fact is no longer true.
    pub fn withdraws(self) -> bool {
        matches!(
            self,
            Self::BalanceWithdrawn
                | Self::AlertWithdrawn
                | Self::RecoveryWithdrawn
                | Self::ShortageClosed
                | Self::ValueWithdrawn
        )
    }
}

impl FactKind {
    /// The event that states a fact of this kind for the first time.
    pub fn first_stated_by(self) -> EventType {
        match self {
            Self::Balance => EventType::BalanceStated,
            Self::Alert => EventType::AlertRaised,
            Self::Recovery => EventType::RecoveryStated,
            Self::Shortage => EventType::ShortageOpened,
            Self::Key => EventType::KeyStated,
            Self::Value => EventType::ValueStated,
            Self::Item => EventType::ItemStated,
        }
    }

    /// Whether it is about all of an item's locations, which is written `*`.
    pub fn is_of_item(self) -> bool {
        matches!(self, Self::Value | Self::Item)
    }
}

/// The close and the threshold behind an alert, a recovery or a shortage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub close: Quantity,
    /// A key also recovers when its threshold is taken away.
    pub threshold: Option<Quantity>,
}

impl Figures {
    pub fn is_low(self) -> bool {
        self.threshold.is_some_and(|threshold| self.close < threshold)
    }
}

/// A key's settings, and the movements whose conflicts block it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyState {
    pub settings: Settings,
    /// The first [`Self::MAX_LISTED`] of their sorted ids.
    pub conflicts: Vec<Name>,
    pub conflict_count: u64,
}

impl KeyState {
    /// Bounds a key's event, however many movements are in conflict.
    pub const MAX_LISTED: usize = 50;

    /// Without a count, `conflicts` is the whole list.
    pub fn new(settings: Settings, mut conflicts: Vec<Name>, conflict_count: Option<u64>) -> Self {
        let conflict_count = conflict_count.unwrap_or(0).max(conflicts.len() as u64);
        conflicts.truncate(Self::MAX_LISTED);
        Self { settings, conflicts, conflict_count }
    }

    pub fn is_blocked(&self) -> bool {
        !self.conflicts.is_empty()
    }

    pub fn status(&self) -> Status {
        if self.is_blocked() { Status::Blocked } else { Status::Ready }
    }
}

/// A key with its state, as lists show it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeySummary {
    pub item: Name,
    pub location: Name,
    pub status: Status,
    /// The sorted ids of the movements that block the key: the first 50.
    pub conflicts: Vec<Name>,
    /// How many movements block the key.
    #[serde(default)]
    pub conflict_count: u64,
    #[serde(flatten)]
    pub settings: Settings,
}

impl KeySummary {
    pub fn new(Key { item, location }: Key, state: KeyState) -> Self {
        let status = state.status();
        let KeyState { settings, conflicts, conflict_count } = state;
        Self { item, location, status, conflicts, conflict_count, settings }
    }
}

/// One changed fact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    BalanceStated(Day, Quantity),
    BalanceWithdrawn(Day),
    AlertRaised(Day, Figures),
    AlertRestated(Day, Figures),
    AlertWithdrawn(Day),
    RecoveryStated(Day, Figures),
    RecoveryWithdrawn(Day),
    ShortageOpened(Figures),
    ShortageClosed(Figures),
    KeyBlocked(Box<KeyState>),
    KeyUnblocked(Box<KeyState>),
    KeyStated(Box<KeyState>),
    ValueStated(Day, Box<DayValue>),
    ValueWithdrawn(Day),
    ItemStated(Box<ItemState>),
}

impl Change {
    pub fn event_type(&self) -> EventType {
        match self {
            Self::BalanceStated(..) => EventType::BalanceStated,
            Self::BalanceWithdrawn(_) => EventType::BalanceWithdrawn,
            Self::AlertRaised(..) => EventType::AlertRaised,
            Self::AlertRestated(..) => EventType::AlertRestated,
            Self::AlertWithdrawn(_) => EventType::AlertWithdrawn,
            Self::RecoveryStated(..) => EventType::RecoveryStated,
            Self::RecoveryWithdrawn(_) => EventType::RecoveryWithdrawn,
            Self::ShortageOpened(_) => EventType::ShortageOpened,
            Self::ShortageClosed(_) => EventType::ShortageClosed,
            Self::KeyBlocked(_) => EventType::KeyBlocked,
            Self::KeyUnblocked(_) => EventType::KeyUnblocked,
            Self::KeyStated(_) => EventType::KeyStated,
            Self::ValueStated(..) => EventType::ValueStated,
            Self::ValueWithdrawn(_) => EventType::ValueWithdrawn,
            Self::ItemStated(_) => EventType::ItemStated,
        }
    }

    pub fn is_of_item(&self) -> bool {
        self.event_type().fact().is_of_item()
    }

    /// The day of a balance, an alert, a recovery or a value.
    pub fn day(&self) -> Option<Day> {
        match *self {
            Self::BalanceStated(day, _) | Self::BalanceWithdrawn(day) => Some(day),
            Self::AlertRaised(day, _) | Self::AlertRestated(day, _) | Self::AlertWithdrawn(day) => Some(day),
            Self::RecoveryStated(day, _) | Self::RecoveryWithdrawn(day) => Some(day),
            Self::ValueStated(day, _) | Self::ValueWithdrawn(day) => Some(day),
            _ => None,
        }
    }

    pub fn key_state(&self) -> Option<&KeyState> {
        match self {
            Self::KeyBlocked(state) | Self::KeyUnblocked(state) | Self::KeyStated(state) => Some(state),
            _ => None,
        }
    }
}

/// Why a commit changed a fact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Movement { id: Name, revision: Revision },
    Settings,
    Rerun { id: i64 },
}

/// Adjacent changes of one key in one commit that have one cause, in the order of their events.
/// An item's changes come apart from any key's, under [`Key::whole_item`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyChanges {
    pub key: Key,
    pub cause: Cause,
    pub changes: Vec<Change>,
}

impl KeyChanges {
    pub fn is_of_item(&self) -> bool {
        self.changes.first().is_some_and(Change::is_of_item)
    }
}
