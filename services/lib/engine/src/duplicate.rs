//! Cancelling a double entry. Twins are movements with one content under several ids, and one of them is real.

use refold_protocol::{Incoming, Key, Record, Revision};

use crate::request::{Duplicate, Refusal};

/// A record of another id that may be a twin.
#[derive(Clone, Debug)]
pub struct Neighbour {
    pub record: Record,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Applying,
    /// Its id has been cancelled since.
    Cancelled,
}

/// The cancel of the movement whose applying record is `record`.
pub(crate) fn cancel(duplicate: &Duplicate, record: &Record, neighbours: &[Neighbour]) -> Result<Incoming, Refusal> {
    let is_meant = |key: Key| {
        duplicate.item.as_ref().is_none_or(|item| *item == key.item)
            && duplicate.location.as_ref().is_none_or(|location| *location == key.location)
    };
    if !record.keys().any(is_meant) {
        return Err(Refusal::OtherKey);
    }

    let twin = |fate| neighbours.iter().find(|other| other.fate == fate && other.record.same_content(record));
    if !duplicate.force
        && twin(Fate::Applying).is_none()
        && let Some(cancelled) = twin(Fate::Cancelled)
    {
        return Err(Refusal::LastTwin { id: record.id.clone(), twin: cancelled.record.id.clone() });
    }

    let mut cancel = Record::cancel(record.id.clone(), Revision::FIRST);
    cancel.note = Some(duplicate.reason.as_deref().unwrap_or("a duplicate").to_owned());
    Ok(Incoming { record: cancel, auto_revision: true })
}
