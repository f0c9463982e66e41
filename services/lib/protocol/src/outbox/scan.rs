//! Follows the outbox's rows in order, and names the events that are missing or unreadable.

use std::fmt;

use super::row::{Contents, read};
use crate::Sequence;
use crate::packed::Damaged;

/// The events above `after` up to `through` cannot be had.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Gap {
    pub after: Sequence,
    pub through: Sequence,
    pub cause: GapCause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GapCause {
    Missing,
    Unreadable(Damaged),
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.after + 1 {
            only if only == self.through => write!(f, "the outbox row of event {only}")?,
            first => write!(f, "the outbox row of events {first} to {}", self.through)?,
        }
        match &self.cause {
            GapCause::Missing => write!(f, " is missing"),
            GapCause::Unreadable(cause) => write!(f, " cannot be read: {cause}"),
        }
    }
}

/// After a gap it carries on from the gap's end, so that one scan can list them all.
#[derive(Debug)]
pub struct Scan {
    seen: Sequence,
}

impl Scan {
    /// Starts with the event after this one, which may lie inside the first row.
    pub fn after(sequence: Sequence) -> Self {
        Self { seen: sequence }
    }

    /// Checks that the rows so far hold every event up to this one. A scan ends with this.
    pub fn reach(&mut self, sequence: Sequence) -> Result<(), Gap> {
        let seen = self.seen;
        if seen >= sequence {
            return Ok(());
        }
        self.seen = sequence;
        Err(Gap { after: seen, through: sequence, cause: GapCause::Missing })
    }

    /// Reads the next row. It must follow on, and hold as many events as its columns say.
    pub fn read(&mut self, after: Sequence, through: Sequence, events: &[u8]) -> Result<Contents, Gap> {
        self.reach(after)?;
        self.seen = self.seen.max(through);
        let unreadable = |cause| Gap { after, through, cause: GapCause::Unreadable(cause) };
        let contents = read(events).map_err(unreadable)?;
        if let Contents::Events(keys) = &contents {
            let count: usize = keys.iter().map(|key| key.changes.len()).sum();
            if count as Sequence != through - after {
                return Err(unreadable(Damaged::Bytes));
            }
        }
        Ok(contents)
    }
}
