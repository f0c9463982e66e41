//! A ledger's events, row by row.

use futures_util::Stream;
use refold_protocol::Sequence;
use sqlx::{PgConnection, query_as, query_scalar};

use super::LedgerId;

/// The events above `after` up to `through`, packed.
pub struct Row {
    pub after: Sequence,
    pub through: Sequence,
    pub events: Vec<u8>,
}

/// The rows from the end of one commit to the end of another, in order.
pub fn between(
    db: &mut PgConnection,
    ledger: LedgerId,
    after: Sequence,
    through: Sequence,
) -> impl Stream<Item = sqlx::Result<Row>> {
    query_as!(
        Row,
        "SELECT after, through, events FROM ledger.outbox
         WHERE ledger = $1 AND through > $2 AND through <= $3
         ORDER BY through",
        ledger,
        after,
        through,
    )
    .fetch(db)
}

/// The packed row that holds one event, or if that is missing, the next.
pub async fn holding(db: &mut PgConnection, ledger: LedgerId, event: Sequence) -> sqlx::Result<Option<Vec<u8>>> {
    query_scalar!(
        "SELECT events FROM ledger.outbox WHERE ledger = $1 AND through >= $2 ORDER BY through LIMIT 1",
        ledger,
        event
    )
    .fetch_optional(db)
    .await
}
