//! Gives each changed fact of an item a cause: something in the commit that could have changed it.

use itertools::Itertools;
use refold_protocol::{Change, Key, KeyChanges, MovementType, Name, Quantity};

use super::work::ItemWork;
use crate::cause::{Reason, runs};

/// Cuts an item's changes into runs with one cause.
pub(crate) fn attribute(item: &Name, work: &ItemWork, changes: Vec<Change>) -> Vec<KeyChanges> {
    let keys = || work.keys.values();
    let turned = keys().filter(|key| key.was_blocked != key.is_blocked);
    let conflict = turned.flat_map(|key| key.work.conflicts_begun.iter().chain(&key.work.conflicts_ended)).next();
    let of_all = work.rerun.map(Reason::Rerun).or(conflict.map(|(id, revision)| Reason::Movement(id, *revision)));

    let has_settings = work.settings.is_some() || work.opening_shift() != Quantity::ZERO;
    let first_naming = keys().find_map(|key| key.work.named_by.as_ref()).filter(|_| !has_settings);
    // A transfer moves no value, so it comes before whatever else its day has.
    let edits =
        work.edits().sorted_by_key(|edit| (edit.leg.day, edit.leg.kind != MovementType::Transfer)).collect_vec();

    runs(&Key::whole_item(item.clone()), changes, |change| {
        let movement = match change.day() {
            Some(day) => {
                let begun = edits.partition_point(|edit| edit.leg.day <= day);
                edits[..begun].last().map(|edit| Reason::Movement(&edit.leg.id, edit.revision))
            }
            None => first_naming.map(|record| Reason::Movement(&record.id, record.revision)),
        };
        of_all.or(movement).unwrap_or(Reason::Settings)
    })
}
