//! A survey of all that a ledger has lost and cannot derive again: records, settings, events and commits.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use itertools::Itertools;
use refold_api::ingest::Loss;
use refold_engine::Missing;
use refold_protocol::Commit;
use refold_protocol::outbox::Gap;
use sqlx::PgConnection;

use crate::store::ledgers::Head;
use crate::store::losses;

pub struct Survey {
    /// Rows of `ledger.commits` that are gone. What such a commit held cannot even be counted.
    pub missing_commits: i64,
    pub commits: BTreeMap<Commit, CommitDamage>,
}

#[derive(Default)]
pub struct CommitDamage {
    input: Missing,
    pub gaps: Vec<Gap>,
}

/// `db` must see a ledger that stands still: in a snapshot, or under its lock.
pub async fn survey(db: &mut PgConnection, head: &Head) -> sqlx::Result<Survey> {
    let mut commits = BTreeMap::<Commit, CommitDamage>::new();
    let missing_commits = losses::missing_commits(db, head).await?;
    if missing_commits == 0 && losses::census(db, head.id).await?.check().is_err() {
        for (commit, input) in losses::census_by_commit(db, head.id).await? {
            commits.entry(commit).or_default().input = input;
        }
    }

    let gaps = losses::outbox_gaps(db, head).await?;
    if let (Some(first), Some(last)) = (gaps.first(), gaps.last()) {
        let mut spanned = losses::commits_between(db, head.id, first.after, last.through);
        while let Some(events) = spanned.try_next().await? {
            let start = gaps.partition_point(|gap| gap.through <= events.after);
            for gap in gaps[start..].iter().take_while(|gap| gap.after < events.through) {
                let after = gap.after.max(events.after);
                let through = gap.through.min(events.through);
                commits.entry(events.commit).or_default().gaps.push(Gap { after, through, ..gap.clone() });
            }
        }
    }
    Ok(Survey { missing_commits, commits })
}

impl CommitDamage {
    pub fn loss(&self, commit: Commit) -> Loss {
        let Missing { records, settings } = self.input;
        let input = [(records, "records"), (settings, "settings")].into_iter().filter(|(count, _)| *count != 0);
        let input = input.map(|(count, noun)| match count {
            1.. => format!("it is missing {count} of its {noun}"),
            _ => format!("it has more {noun} than it stored, by {}", -count),
        });
        let detail = input.chain(self.gaps.iter().map(Gap::to_string)).join(", and ");
        Loss {
            commit,
            records,
            settings,
            events: self.gaps.iter().map(|gap| gap.through - gap.after).sum(),
            detail: format!("commit {commit} is damaged: {detail}"),
        }
    }
}
