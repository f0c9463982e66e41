//! Version 1 of an outbox row. Frozen: never add, remove or reorder a field or a variant.

use serde::{Deserialize, Serialize};

use crate::packed::{Damaged, PackedDay, PackedQuantity};
use crate::{Key, KeyChanges, KeyState, Name, Revision};

pub const VERSION: u8 = 1;

/// A row is a list of these, one for each key.
#[derive(Deserialize)]
pub struct Part<'a> {
    item: &'a str,
    location: &'a str,
    cause: Cause<'a>,
    changes: Vec<Change<State<'a>>>,
}

#[derive(Serialize, Deserialize)]
pub enum Cause<'a> {
    Movement { id: &'a str, revision: i64 },
    Settings,
    Rerun { id: i64 },
}

#[derive(Serialize, Deserialize)]
pub enum Change<State> {
    BalanceStated(PackedDay, PackedQuantity),
    BalanceWithdrawn(PackedDay),
    AlertRaised(PackedDay, Figures),
    AlertRestated(PackedDay, Figures),
    AlertWithdrawn(PackedDay),
    RecoveryStated(PackedDay, Figures),
    RecoveryWithdrawn(PackedDay),
    ShortageOpened(Figures),
    ShortageClosed(Figures),
    KeyBlocked(Box<State>),
    KeyUnblocked(Box<State>),
    KeyStated(Box<State>),
}

#[derive(Serialize, Deserialize)]
pub struct Figures {
    close: PackedQuantity,
    threshold: Option<PackedQuantity>,
}

/// It lists every id in conflict.
#[derive(Deserialize)]
struct State<'a> {
    settings: Settings,
    #[serde(borrow)]
    conflicts: Vec<&'a str>,
}

#[derive(Serialize, Deserialize)]
pub struct Settings {
    opening: PackedQuantity,
    threshold: Option<PackedQuantity>,
    threshold_changes: Vec<(PackedDay, Option<PackedQuantity>)>,
}

pub fn changes(parts: Vec<Part>) -> Result<Vec<KeyChanges>, Damaged> {
    let of_key = |part: Part| {
        Ok(KeyChanges {
            key: Key { item: Name::stored(part.item), location: Name::stored(part.location) },
            cause: part.cause.try_into()?,
            changes: part.changes.into_iter().map(Into::into).collect(),
        })
    };
    parts.into_iter().map(of_key).collect()
}

impl<'a> From<&'a crate::Cause> for Cause<'a> {
    fn from(cause: &'a crate::Cause) -> Self {
        match cause {
            crate::Cause::Movement { id, revision } => Self::Movement { id: id.as_str(), revision: revision.number() },
            crate::Cause::Settings => Self::Settings,
            crate::Cause::Rerun { id } => Self::Rerun { id: *id },
        }
    }
}

impl TryFrom<Cause<'_>> for crate::Cause {
    type Error = Damaged;

    fn try_from(cause: Cause) -> Result<Self, Damaged> {
        Ok(match cause {
            Cause::Movement { id, revision } => {
                Self::Movement { id: Name::stored(id), revision: Revision::new(revision).ok_or(Damaged::Bytes)? }
            }
            Cause::Settings => Self::Settings,
            Cause::Rerun { id } => Self::Rerun { id },
        })
    }
}

impl<'a, State: From<&'a KeyState>> From<&'a crate::Change> for Change<State> {
    fn from(change: &'a crate::Change) -> Self {
        use crate::Change::*;
        let frozen = |state: &'a KeyState| Box::new(State::from(state));
        match change {
            BalanceStated(day, close) => Self::BalanceStated(PackedDay(*day), PackedQuantity(*close)),
            BalanceWithdrawn(day) => Self::BalanceWithdrawn(PackedDay(*day)),
            AlertRaised(day, figures) => Self::AlertRaised(PackedDay(*day), figures.into()),
            AlertRestated(day, figures) => Self::AlertRestated(PackedDay(*day), figures.into()),
            AlertWithdrawn(day) => Self::AlertWithdrawn(PackedDay(*day)),
            RecoveryStated(day, figures) => Self::RecoveryStated(PackedDay(*day), figures.into()),
            RecoveryWithdrawn(day) => Self::RecoveryWithdrawn(PackedDay(*day)),
            ShortageOpened(figures) => Self::ShortageOpened(figures.into()),
            ShortageClosed(figures) => Self::ShortageClosed(figures.into()),
            KeyBlocked(state) => Self::KeyBlocked(frozen(state)),
            KeyUnblocked(state) => Self::KeyUnblocked(frozen(state)),
            KeyStated(state) => Self::KeyStated(frozen(state)),
            ValueStated(..) | ValueWithdrawn(_) | ItemStated(_) => unreachable!("the events of items take version 3"),
        }
    }
}

impl<State: Into<KeyState>> From<Change<State>> for crate::Change {
    fn from(change: Change<State>) -> Self {
        use Change::*;
        let thawed = |state: State| Box::new(state.into());
        match change {
            BalanceStated(day, close) => Self::BalanceStated(day.0, close.0),
            BalanceWithdrawn(day) => Self::BalanceWithdrawn(day.0),
            AlertRaised(day, figures) => Self::AlertRaised(day.0, figures.into()),
            AlertRestated(day, figures) => Self::AlertRestated(day.0, figures.into()),
            AlertWithdrawn(day) => Self::AlertWithdrawn(day.0),
            RecoveryStated(day, figures) => Self::RecoveryStated(day.0, figures.into()),
            RecoveryWithdrawn(day) => Self::RecoveryWithdrawn(day.0),
            ShortageOpened(figures) => Self::ShortageOpened(figures.into()),
            ShortageClosed(figures) => Self::ShortageClosed(figures.into()),
            KeyBlocked(state) => Self::KeyBlocked(thawed(*state)),
            KeyUnblocked(state) => Self::KeyUnblocked(thawed(*state)),
            KeyStated(state) => Self::KeyStated(thawed(*state)),
        }
    }
}

impl From<&crate::Figures> for Figures {
    fn from(figures: &crate::Figures) -> Self {
        Self { close: PackedQuantity(figures.close), threshold: figures.threshold.map(PackedQuantity) }
    }
}

impl From<Figures> for crate::Figures {
    fn from(figures: Figures) -> Self {
        Self { close: figures.close.0, threshold: figures.threshold.map(|threshold| threshold.0) }
    }
}

impl From<&crate::Settings> for Settings {
    fn from(settings: &crate::Settings) -> Self {
        let frozen = |change: &crate::ThresholdChange| (PackedDay(change.from), change.threshold.map(PackedQuantity));
        Self {
            opening: PackedQuantity(settings.opening),
            threshold: settings.threshold.map(PackedQuantity),
            threshold_changes: settings.threshold_changes.iter().map(frozen).collect(),
        }
    }
}

impl From<Settings> for crate::Settings {
    fn from(settings: Settings) -> Self {
        let thawed = |(from, threshold): (PackedDay, Option<PackedQuantity>)| crate::ThresholdChange {
            from: from.0,
            threshold: threshold.map(|threshold| threshold.0),
        };
        Self {
            opening: settings.opening.0,
            threshold: settings.threshold.map(|threshold| threshold.0),
            threshold_changes: settings.threshold_changes.into_iter().map(thawed).collect(),
        }
    }
}

impl From<State<'_>> for KeyState {
    fn from(state: State) -> Self {
        Self::new(state.settings.into(), state.conflicts.into_iter().map(Name::stored).collect(), None)
    }
}
