//! What the engine must know before it can judge a group's writes.

use refold_engine::{Admission, Input};
use refold_protocol::{Incoming, Key, Name, Revision};
use sqlx::PgConnection;

use super::Write;
use crate::store::ledgers::Head;
use crate::store::{keys, records};

/// The group's ids, if every record is a first revision. Those are nearly always new.
pub fn first_revisions(writes: &[Write]) -> Option<Vec<&Name>> {
    let mut ids = Vec::with_capacity(writes.len());
    for write in writes {
        let Input::Records(records) = &write.input else { return None };
        for Incoming { record, auto_revision } in records {
            ids.push((record.revision == Revision::FIRST && !auto_revision).then_some(&record.id)?);
        }
    }
    Some(ids)
}

/// Loads the stored revisions of the writes' ids, and the settings of the keys that they patch.
pub async fn begin(db: &mut PgConnection, head: &Head, writes: &[Write]) -> sqlx::Result<Admission> {
    let (mut ids, mut patched): (Vec<_>, Vec<(&Key, _)>) = Default::default();
    for write in writes {
        match &write.input {
            Input::Records(records) => ids.extend(records.iter().map(|incoming| {
                (&incoming.record.id, if incoming.auto_revision { Revision::LAST } else { incoming.record.revision })
            })),
            Input::Settings(patches) => patched.extend(patches.iter().map(|patch| (&patch.key, None))),
        }
    }
    ids.sort_unstable();
    ids.dedup_by_key(|(id, _)| *id);
    let records = records::from_revisions(db, head.id, &ids).await?;
    let keys = keys::load(db, head.id, &patched).await?;
    Ok(Admission::new(records, keys.into_iter().map(|stored| (stored.key, stored.row.state.settings))))
}
