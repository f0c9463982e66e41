//! Reads the position in the view's reply for signs that either database has been restored.

use refold_protocol::{Position, Sequence};
use sqlx::PgPool;
use uuid::Uuid;

use crate::store::leases::Held;
use crate::store::outbox;

pub enum Reading {
    Sound,
    NoPosition,
    /// Only an epoch above the view's `epoch` can put it right.
    Parted {
        epoch: i64,
        reason: String,
    },
}

/// `through` and `commit_id` are those of the batch that the view has just taken.
pub async fn read(
    pool: &PgPool,
    held: &Held,
    through: Sequence,
    commit_id: Option<Uuid>,
    reply: &[u8],
) -> sqlx::Result<Reading> {
    let Ok(view) = serde_json::from_slice::<Position>(reply) else { return Ok(Reading::NoPosition) };
    let is_ours =
        view.commit_id == commit_id || view.commit_id == outbox::commit_id(pool, held.ledger, view.commit).await?;
    let reason = if view.epoch > held.epoch {
        format!("the view has epoch {}, above the subscription's {}", view.epoch, held.epoch)
    } else if !is_ours {
        format!("the view holds a commit {} that is not the ledger's", view.commit)
    } else if view.sequence < through {
        format!("the view is at sequence {}, behind the subscription's {through}", view.sequence)
    } else {
        return Ok(Reading::Sound);
    };
    Ok(Reading::Parted { epoch: view.epoch, reason })
}
