//! The query parameters of writes.

use refold_engine::Input;
use refold_platform::Problem;
use refold_platform::access::Caller;
use refold_platform::idempotency::Claim;
use refold_platform::tokens::Role;
use refold_protocol::{Invalid, MissingRevision, remark};
use refold_tabular::{DateOrder, DecimalMark, Options, Subject};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::entries::Invalids;
use crate::store::rows::Origin;
use crate::writer::Write;

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WriteOptions {
    /// `events` gives the request a commit of its own, and lists that commit's events.
    #[param(inline)]
    include: Option<Include>,
    /// The same reply, with nothing stored.
    dry_run: Option<bool>,
    /// Gives the request a commit of its own, whose events are marked as a backfill.
    backfill: Option<bool>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Override {
    /// A reason for changing a locked period. It needs an admin, and is stored with the change.
    #[serde(rename = "override")]
    reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RecordOptions {
    /// With `auto`, a record without a revision is a duplicate if it has the applying content, and otherwise takes
    /// the next revision.
    #[param(inline)]
    revision: Option<AutoRevision>,
    /// `reject` answers 409 instead of blocking a key.
    #[param(inline)]
    on_conflict: Option<OnConflict>,
    /// `quarantine` stores the valid records, and keeps the others raw with their reasons.
    #[param(inline)]
    on_invalid: Option<OnInvalid>,
}

#[derive(Clone, Copy, Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CsvOptions {
    /// `dmy`, `mdy` or `ymd`, for CSV whose dates leave it open.
    #[param(value_type = Option<String>)]
    date_order: Option<DateOrder>,
    /// `point` or `comma`, for CSV whose numbers leave it open.
    #[param(value_type = Option<String>)]
    decimal_mark: Option<DecimalMark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Include {
    Events,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum AutoRevision {
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum OnConflict {
    Block,
    Reject,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum OnInvalid {
    Reject,
    Quarantine,
}

impl WriteOptions {
    pub fn write(&self, input: Input, origin: Origin, claim: Option<Claim>) -> Write {
        let dry_run = self.dry_run == Some(true);
        Write {
            claim: claim.filter(|_| !dry_run),
            include_events: self.include == Some(Include::Events),
            dry_run,
            backfill: self.backfill == Some(true),
            ..Write::new(input, origin)
        }
    }
}

impl Override {
    pub fn origin(&self, caller: &Caller) -> Result<Origin, Problem> {
        if self.reason.is_some() {
            caller.require(Role::Admin)?;
        }
        let override_reason = self
            .reason
            .as_deref()
            .map(reason)
            .transpose()
            .map_err(|invalid| Problem::parameter("override", invalid))?;
        Ok(Origin { sender: caller.name().cloned(), override_reason })
    }
}

impl CsvOptions {
    pub fn of(self, subject: Subject) -> Options {
        Options { subject, date_order: self.date_order, decimal_mark: self.decimal_mark, ..Options::default() }
    }
}

impl RecordOptions {
    pub fn missing_revision(self, otherwise: MissingRevision) -> MissingRevision {
        if self.revision == Some(AutoRevision::Auto) { MissingRevision::Auto } else { otherwise }
    }

    pub fn rejects_conflicts(self) -> bool {
        self.on_conflict == Some(OnConflict::Reject)
    }

    pub fn invalids(self) -> Invalids {
        if self.on_invalid == Some(OnInvalid::Quarantine) { Invalids::SetAside } else { Invalids::Refuse }
    }
}

/// Reads a reason that is kept for the audit.
pub fn reason(text: &str) -> Result<String, Invalid> {
    if text.trim().is_empty() { Err(Invalid::new("empty", "needs a reason")) } else { remark(text.trim(), 2_000) }
}
