//! What storing a commit comes to.

use refold_api::ingest::RerunsQueued;
use refold_protocol::{CommitMark, Instant};

use crate::store::ledgers::Head;

pub struct Stored {
    /// As the group leaves it.
    pub head: Head,
    /// `None` if there was nothing to commit.
    pub mark: Option<CommitMark>,
    /// The rebuilds that follow a `duplicate`.
    pub rebuilds: RerunsQueued,
}

impl Stored {
    /// No more than a head.
    pub fn at(head: Head) -> Self {
        Self { head, mark: None, rebuilds: RerunsQueued::default() }
    }

    /// `head` is as the commit has left it.
    pub fn by_commit(head: Head, committed_at: Instant, backfill: bool) -> Self {
        let Head { commit, stamp: commit_id, sequence, .. } = head;
        Self { mark: Some(CommitMark { commit, commit_id, committed_at, sequence, backfill }), ..Self::at(head) }
    }
}
