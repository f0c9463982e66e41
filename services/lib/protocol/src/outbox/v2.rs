//! Version 2 of an outbox row. Frozen: never add, remove or reorder a field or a variant.
//!
//! A key's events may have several causes, a key's state counts its conflicts, and a row may stand in for lost events.

use serde::{Deserialize, Serialize};

use super::v1::{Cause, Change, Settings};
use crate::packed::Damaged;
use crate::{Key, KeyChanges, KeyState, Name};

pub const VERSION: u8 = 2;

#[derive(Serialize, Deserialize)]
pub enum Row<'a> {
    Events(#[serde(borrow)] Vec<KeyEvents<'a>>),
    Lost,
}

#[derive(Serialize, Deserialize)]
pub struct KeyEvents<'a> {
    item: &'a str,
    location: &'a str,
    runs: Vec<Run<'a>>,
}

/// Adjacent events with one cause.
#[derive(Serialize, Deserialize)]
struct Run<'a> {
    #[serde(borrow)]
    cause: Cause<'a>,
    changes: Vec<Change<State<'a>>>,
}

#[derive(Serialize, Deserialize)]
struct State<'a> {
    settings: Settings,
    #[serde(borrow)]
    conflicts: Vec<&'a str>,
    conflict_count: u64,
}

/// Some of the changes of its [`KeyChanges`].
pub type Part<'a> = (&'a KeyChanges, &'a [crate::Change]);

pub fn key_events<'a>(parts: &[Part<'a>]) -> Vec<KeyEvents<'a>> {
    let run = |&(of_key, changes): &Part<'a>| Run {
        cause: Cause::from(&of_key.cause),
        changes: changes.iter().map(Change::from).collect(),
    };
    let keys = parts.chunk_by(|one, next| one.0.key == next.0.key).map(|parts| {
        let Key { item, location } = &parts[0].0.key;
        KeyEvents { item: item.as_str(), location: location.as_str(), runs: parts.iter().map(run).collect() }
    });
    keys.collect()
}

pub fn changes(keys: Vec<KeyEvents>) -> Result<Vec<KeyChanges>, Damaged> {
    let mut all = Vec::with_capacity(keys.len());
    for KeyEvents { item, location, runs } in keys {
        for run in runs {
            all.push(KeyChanges {
                key: Key { item: Name::stored(item), location: Name::stored(location) },
                cause: run.cause.try_into()?,
                changes: run.changes.into_iter().map(Into::into).collect(),
            });
        }
    }
    Ok(all)
}

impl<'a> From<&'a KeyState> for State<'a> {
    fn from(state: &'a KeyState) -> Self {
        Self {
            settings: Settings::from(&state.settings),
            conflicts: state.conflicts.iter().map(Name::as_str).collect(),
            conflict_count: state.conflict_count,
        }
    }
}

impl From<State<'_>> for KeyState {
    fn from(state: State) -> Self {
        let conflicts = state.conflicts.into_iter().map(Name::stored).collect();
        Self::new(state.settings.into(), conflicts, Some(state.conflict_count))
    }
}
