//! Version 1 of a checkpoint's shifts. Frozen: never add, remove or reorder a field or a variant.

use refold_protocol::packed::{Damaged, PackedDay, PackedQuantity};
use refold_protocol::{Instant, Name, Revision};
use serde::{Deserialize, Serialize};

use super::shift;

pub const VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
pub struct Shift<'a> {
    commit: i64,
    committed_at_micros: i64,
    last_stated: Option<PackedDay>,
    opening: PackedQuantity,
    steps: Vec<(PackedDay, PackedQuantity)>,
    #[serde(borrow)]
    causes: Vec<(Option<PackedDay>, Cause<'a>)>,
}

#[derive(Serialize, Deserialize)]
enum Cause<'a> {
    Movement { id: &'a str, revision: i64 },
    Settings,
    Rerun { id: i64 },
}

impl<'a> From<&'a shift::Shift> for Shift<'a> {
    fn from(shift: &'a shift::Shift) -> Self {
        use refold_protocol::Cause::*;
        let frozen = |cause: &'a refold_protocol::Cause| match cause {
            Movement { id, revision } => Cause::Movement { id: id.as_str(), revision: revision.number() },
            Settings => Cause::Settings,
            Rerun { id } => Cause::Rerun { id: *id },
        };
        Self {
            commit: shift.commit,
            committed_at_micros: shift.committed_at.micros(),
            last_stated: shift.last_stated.map(PackedDay),
            opening: PackedQuantity(shift.opening),
            steps: shift.steps.iter().map(|&(day, by)| (PackedDay(day), PackedQuantity(by))).collect(),
            causes: shift.causes.iter().map(|(first, cause)| (first.map(PackedDay), frozen(cause))).collect(),
        }
    }
}

impl TryFrom<Shift<'_>> for shift::Shift {
    type Error = Damaged;

    fn try_from(shift: Shift) -> Result<Self, Damaged> {
        use refold_protocol::Cause::*;
        let mut causes = Vec::new();
        for (first, cause) in shift.causes {
            let cause = match cause {
                Cause::Movement { id, revision } => {
                    Movement { id: Name::stored(id), revision: Revision::new(revision).ok_or(Damaged::Bytes)? }
                }
                Cause::Settings => Settings,
                Cause::Rerun { id } => Rerun { id },
            };
            causes.push((first.map(|day| day.0), cause));
        }
        if causes.is_empty() {
            return Err(Damaged::Bytes);
        }
        Ok(Self {
            commit: shift.commit,
            committed_at: Instant::from_micros(shift.committed_at_micros),
            last_stated: shift.last_stated.map(|day| day.0),
            opening: shift.opening.0,
            steps: shift.steps.into_iter().map(|(day, by)| (day.0, by.0)).collect(),
            causes,
        })
    }
}
