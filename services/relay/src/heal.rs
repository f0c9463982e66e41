//! Reads the position in the view's reply for signs that either database has been restored, or that an older consumer
//! skipped values, and puts the view right.

use refold_protocol::{Commit, Position, Sequence};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::hints;
use crate::store::held::Held;
use crate::store::ledgers::{self, Head};
use crate::store::outbox::{self, Damage};
use crate::store::{deletions, marks, server, subscriptions};

/// The end of the batch that the view has just taken.
#[derive(Clone, Copy)]
pub struct Taken {
    pub through: Sequence,
    pub commit_id: Option<Uuid>,
}

pub enum Outcome {
    Sound(Position),
    /// The cursor has been turned back, and a fresh courier takes over.
    Restarted,
    /// Why nothing more can be sent to the view for now.
    Stuck(String),
}

/// How a view has parted from its subscription.
struct Parting {
    reason: String,
    /// All that it holds is right, and it only lacks what follows.
    is_only_behind: bool,
}

#[derive(Default)]
pub struct Healer {
    /// What stood in the way of the last resync. Looking there first spares a retry the whole outbox.
    obstacle: Option<Damage>,
}

impl Healer {
    pub async fn check(
        &mut self,
        pool: &PgPool,
        held: &Held,
        head: &Head,
        taken: Taken,
        reply: &[u8],
    ) -> sqlx::Result<Outcome> {
        let Ok(view) = serde_json::from_slice::<Position>(reply) else {
            return Ok(Outcome::Stuck("the reply holds no position; is this the consumer?".into()));
        };
        let disowned = disowned_commit(pool, held, taken, &view).await?;
        let Some(Parting { reason, is_only_behind }) = parting(held, head, taken, &view, disowned) else {
            return Ok(Outcome::Sound(view));
        };
        // Healing the view wipes out the evidence, so whatever else follows from it comes first.
        if disowned.is_some() {
            report_rollback(&mut *pool.acquire().await?, held).await?;
        } else if is_only_behind {
            deletions::deliver_all_again(pool).await?;
        }

        // A new epoch that met damage would never be served, and would keep every later event from the old one.
        let damage = self.find_obstacle(&mut *pool.acquire().await?, head).await?;
        if let Some(damage) = damage.as_ref().filter(|_| !is_only_behind) {
            return Ok(Outcome::Stuck(format!("{reason}, and it cannot be resynced, because {damage}")));
        }
        let mut db = pool.begin().await?;
        if held.lock(&mut db).await? {
            if let Some(damage) = damage {
                tracing::warn!(ledger = %held.ledger_name, reason, %damage, "replaying what the view lacks");
                subscriptions::replay(&mut db, held.ledger, &held.name, view.sequence.min(held.sequence)).await?;
            } else {
                tracing::warn!(ledger = %held.ledger_name, reason, "resyncing the view");
                subscriptions::resync(&mut db, held.ledger, &held.name, view.epoch, &reason).await?;
            }
            hints::subscriptions_changed(&mut db).await?;
        }
        db.commit().await?;
        Ok(Outcome::Restarted)
    }

    async fn find_obstacle(&mut self, db: &mut PgConnection, head: &Head) -> sqlx::Result<Option<Damage>> {
        let after = self.obstacle.as_ref().map_or(0, Damage::after);
        self.obstacle = outbox::first_damage(db, head.id, after, head.sequence).await?;
        if self.obstacle.is_none() && after > 0 {
            self.obstacle = outbox::first_damage(db, head.id, 0, after.min(head.sequence)).await?;
        }
        Ok(self.obstacle.clone())
    }
}

/// The view rests on its last commit, and while it catches up also on the one that supersedes what was left out.
async fn disowned_commit(pool: &PgPool, held: &Held, taken: Taken, view: &Position) -> sqlx::Result<Option<Commit>> {
    let last = (view.commit_id != taken.commit_id).then_some((view.commit, view.commit_id));
    let awaited = view.complete_at.filter(|mark| mark.sequence > 0).map(|mark| (mark.commit, mark.commit_id));
    for (commit, commit_id) in last.into_iter().chain(awaited) {
        if ledgers::disowns(&mut *pool.acquire().await?, held.ledger, commit, commit_id).await? {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// A rollback takes the whole database back, and any subscriber may have been ahead of its own ledger's view.
async fn report_rollback(db: &mut PgConnection, view: &Held) -> sqlx::Result<()> {
    // If it was a failover, the roll call can tell more exactly.
    server::observe(db).await?;
    let reason = "the database has gone back in time: the view was sent commits that it has lost";
    if marks::mark_all(db, view, reason).await? {
        tracing::warn!(ledger = %view.ledger_name, reason, "every subscriber needs a resync");
    }
    Ok(())
}

fn parting(held: &Held, head: &Head, taken: Taken, view: &Position, disowned: Option<Commit>) -> Option<Parting> {
    if view.epoch > held.epoch {
        let reason = format!("the view has epoch {}, above the subscription's {}", view.epoch, held.epoch);
        return Some(Parting { reason, is_only_behind: false });
    }
    if let Some(commit) = disowned {
        let reason = format!("the view holds a commit {commit} that is not the ledger's");
        return Some(Parting { reason, is_only_behind: false });
    }
    if view.sequence < taken.through {
        let reason = format!("the view is at sequence {}, behind the subscription's {}", view.sequence, taken.through);
        return Some(Parting { reason, is_only_behind: true });
    }
    if let (Some(skipped), Some(valued_after)) = (view.skipped_values_through, head.valued_after)
        && skipped > valued_after
    {
        let reason = format!("an older consumer skipped the values among the events up to {skipped}");
        return Some(Parting { reason, is_only_behind: false });
    }
    None
}
