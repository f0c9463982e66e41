//! The highest revision of each of many ids.

use refold_api::ingest::{FoundDocument, FoundMovement, MovementState};
use refold_protocol::{Day, DocumentHeader, FlatRecord, Instant, MovementType, Name, Quantity, Revision};
use sqlx::{PgConnection, query_file};

use super::LedgerId;
use super::records::occurred_at;

fn state(variant: i32, day: Option<Day>) -> MovementState {
    match (variant, day) {
        (1.., _) => MovementState::Conflict,
        (_, None) => MovementState::Cancelled,
        _ => MovementState::Applied,
    }
}

pub async fn movements(db: &mut PgConnection, ledger: LedgerId, ids: &[Name]) -> sqlx::Result<Vec<FoundMovement>> {
    let rows = query_file!("sql/lookups/movements.sql", ledger, ids as _).fetch_all(db).await?;
    let found = rows.into_iter().map(|row| {
        let (document, line) = row.id.as_line().unzip();
        let record = FlatRecord {
            id: row.id,
            document,
            line,
            revision: row.revision,
            kind: row.kind,
            item: row.item,
            location: row.location,
            to_location: row.to_location,
            occurred_at: row.day.map(|day| occurred_at(row.occurred_at, day)),
            day: row.day,
            quantity: row.quantity,
            unit_cost: row.unit_cost,
            cost: row.cost,
            source: row.source,
            reference: row.reference,
            note: row.note,
        };
        FoundMovement { state: state(row.variant, row.day), record }
    });
    Ok(found.collect())
}

pub async fn documents(db: &mut PgConnection, ledger: LedgerId, ids: &[Name]) -> sqlx::Result<Vec<FoundDocument>> {
    let rows = query_file!("sql/lookups/documents.sql", ledger, ids as _).fetch_all(db).await?;
    let found = rows.into_iter().map(|row| {
        let header = DocumentHeader {
            id: row.id,
            revision: row.revision,
            occurred_at: row.day.map(|day| occurred_at(row.occurred_at, day)),
            day: row.day,
            source: row.source,
            reference: row.reference,
            note: row.note,
        };
        FoundDocument { state: state(row.variant, row.day), header }
    });
    Ok(found.collect())
}
