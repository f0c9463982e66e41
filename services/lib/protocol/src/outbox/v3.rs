//! Version 3 of an outbox row. Frozen: never add, remove or reorder a field or a variant.
//!
//! It is written only for a row with events of items, which follow those of keys. Amounts are in minor units.

use serde::{Deserialize, Serialize};

use super::v1::Cause;
use super::v2;
use crate::packed::{Damaged, PackedDay, PackedItemState, PackedValue};
use crate::{Key, KeyChanges, Name};

pub const VERSION: u8 = 3;

#[derive(Serialize, Deserialize)]
pub struct Row<'a> {
    #[serde(borrow)]
    keys: Vec<v2::KeyEvents<'a>>,
    items: Vec<Run<'a>>,
}

/// Adjacent events of one item with one cause.
#[derive(Serialize, Deserialize)]
struct Run<'a> {
    item: &'a str,
    cause: Cause<'a>,
    changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
enum Change {
    ValueStated(PackedDay, PackedValue),
    ValueWithdrawn(PackedDay),
    ItemStated(PackedItemState),
}

impl<'a> Row<'a> {
    pub fn of(keys: &[v2::Part<'a>], items: &[v2::Part<'a>]) -> Self {
        let run = |&(of_item, changes): &v2::Part<'a>| Run {
            item: of_item.key.item.as_str(),
            cause: Cause::from(&of_item.cause),
            changes: changes.iter().map(Change::from).collect(),
        };
        Self { keys: v2::key_events(keys), items: items.iter().map(run).collect() }
    }

    pub fn changes(self) -> Result<Vec<KeyChanges>, Damaged> {
        let mut all = v2::changes(self.keys)?;
        for Run { item, cause, changes } in self.items {
            all.push(KeyChanges {
                key: Key::whole_item(Name::stored(item)),
                cause: cause.try_into()?,
                changes: changes.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
            });
        }
        Ok(all)
    }
}

impl From<&crate::Change> for Change {
    fn from(change: &crate::Change) -> Self {
        match change {
            crate::Change::ValueStated(day, value) => Self::ValueStated(PackedDay(*day), value.as_ref().into()),
            crate::Change::ValueWithdrawn(day) => Self::ValueWithdrawn(PackedDay(*day)),
            crate::Change::ItemStated(state) => Self::ItemStated(state.as_ref().into()),
            _ => unreachable!("the events of keys come before those of items"),
        }
    }
}

impl TryFrom<Change> for crate::Change {
    type Error = Damaged;

    fn try_from(change: Change) -> Result<Self, Damaged> {
        Ok(match change {
            Change::ValueStated(day, value) => Self::ValueStated(day.0, Box::new(value.try_into()?)),
            Change::ValueWithdrawn(day) => Self::ValueWithdrawn(day.0),
            Change::ItemStated(state) => Self::ItemStated(Box::new(state.try_into()?)),
        })
    }
}
