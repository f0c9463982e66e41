//! The problems that both reads and writes can meet.

use std::fmt::Display;

use axum::http::StatusCode;
use refold_engine::{Damage, Refusal};
use refold_platform::Problem;
use refold_protocol::{Key, Name};

pub fn no_movement(id: &Name) -> Problem {
    Problem::not_found("movement_not_found", format!("no record has the id {id:?}"))
}

pub fn document_line(id: &Name) -> Problem {
    Problem::conflict("document_line", Refusal::Line(id.clone()).to_string())
}

pub const TURN_ON_VALUATION: &str = r#"an admin turns it on with PATCH ~ {"valuation": {"currency": "EUR"}}"#;

pub fn valuation_off() -> Problem {
    Problem::conflict("valuation_off", format!("the ledger has no valuation; {TURN_ON_VALUATION}"))
}

/// What was derived for a key is damaged. The records can put that right.
pub fn damaged_key(key: &Key, damage: &Damage) -> Problem {
    let detail = format!("{key}: {damage}; a `rebuild` rerun of the key repairs it");
    tracing::error!(%detail, "a key is damaged");
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "damaged_page", detail)
}

pub fn damaged_item(item: &Name, damage: &Damage) -> Problem {
    let detail = format!("the item {item:?}: {damage}; a `rebuild` rerun of the item repairs it");
    tracing::error!(%detail, "an item is damaged");
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "damaged_page", detail)
}

/// Input or events are lost. Only a backup brings them back.
pub fn damaged_history(damage: impl Display) -> Problem {
    let detail = format!("{damage}; `refold verify` says what is lost, which an admin can restore or accept");
    tracing::error!(%detail, "history is damaged");
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "damaged_history", detail)
}
