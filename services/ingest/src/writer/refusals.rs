//! The engine's refusals as problems, each with what would let the write through.

use axum::http::StatusCode;
use refold_engine::Refusal;
use refold_platform::Problem;
use refold_protocol::{FieldError, Invalid};

use super::write::Write;
use crate::problems;

const OVERRIDE: &str = "an admin can add ?override=<reason>";

pub fn refused(write: &Write, refusal: &Refusal) -> Problem {
    let of_record = |status, code, index: &usize, field, advice: &str| {
        let error = Invalid::new(code, format!("{refusal}; {advice}")).in_field(field);
        Problem::of_fields(status, code, vec![FieldError { index: write.index_of(*index), ..error }])
    };
    let conflict = |code, index, field, advice| of_record(StatusCode::CONFLICT, code, index, field, advice);
    let invalid = |code, index, field, advice| of_record(StatusCode::UNPROCESSABLE_ENTITY, code, index, field, advice);
    match refusal {
        Refusal::Conflict { index, .. } => conflict("conflict", index, "revision", "send a higher revision"),
        Refusal::ClosedMovement { index, .. } => conflict("period_closed", index, "occurred_at", OVERRIDE),
        Refusal::ClosedSettings { index, .. } => {
            conflict("period_closed", index, "", &format!("date a threshold with threshold_from, or {OVERRIDE}"))
        }
        Refusal::ClosedItem { index, field, .. } => {
            conflict("period_closed", index, field, &format!("date a revaluation after that, or {OVERRIDE}"))
        }
        Refusal::ValuationOff => problems::valuation_off(),
        Refusal::LastRevision { index, .. } => conflict("last_revision", index, "revision", "use a new id"),
        Refusal::InsufficientStock { index, key, shortfall } => {
            let mut problem = conflict("insufficient_stock", index, "", "nothing was stored").about(key);
            problem.particulars.day = Some(shortfall.day);
            problem.particulars.available = Some(shortfall.available);
            problem
        }
        Refusal::UnknownKey { index, key } => {
            invalid("unknown_key", index, "item", &format!("PATCH ~/keys sets one up, or {OVERRIDE}")).about(key)
        }
        Refusal::TooFarAhead { index, .. } => invalid("too_far_ahead", index, "occurred_at", OVERRIDE),
        Refusal::Precondition { highest, .. } => {
            let standing = highest.map_or("it was never stored".into(), |highest| format!("its highest is {highest}"));
            Problem::new(StatusCode::PRECONDITION_FAILED, "precondition_failed", format!("{refusal}: {standing}"))
        }
        Refusal::ChangedMeanwhile(_) => Problem::conflict("changed_since", refusal.to_string()),
        Refusal::Invalid(error) => {
            Problem::of_fields(StatusCode::UNPROCESSABLE_ENTITY, "invalid_records", vec![error.clone()])
        }
        Refusal::Line(id) => problems::document_line(id),
        Refusal::NoMovement(id) => problems::no_movement(id),
        Refusal::NotApplying(_) => Problem::conflict("not_applying", refusal.to_string()),
        Refusal::OtherKey => Problem::field("movement", Invalid::new("other_key", refusal.to_string())),
        Refusal::LastTwin { .. } => Problem::conflict(
            "last_twin",
            format!("{refusal}; if none of them happened, say so with `force`, or --force"),
        ),
    }
}
