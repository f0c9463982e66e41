//! The query parameters of writes.

use refold_platform::Problem;
use refold_platform::access::Caller;
use refold_platform::tokens::Role;
use refold_protocol::{Invalid, MissingRevision, Name, OnConflict, OnNegative, remark};
use refold_tabular::{DateOrder, DecimalMark, Options, Subject};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::entries::Invalids;
use crate::store::rows::Origin;
use crate::writer;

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
    /// `reject` answers 409 `insufficient_stock` if the write would lower a close to below zero, on any day. The
    /// ledger's policy decides unless this is given.
    #[param(inline)]
    on_negative: Option<OnNegative>,
    /// Groups the write with others under this name, so that they can be reverted together.
    changeset: Option<String>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Override {
    /// A reason for changing a locked period, or for passing the ledger's policy. It needs an admin, and is stored with the change.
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
    /// `reject` answers 409 instead of blocking a key. The ledger's policy decides unless this is given.
    #[param(inline)]
    on_conflict: Option<OnConflict>,
    /// `quarantine` stores the valid records, and keeps the others raw with their reasons.
    #[param(inline)]
    on_invalid: Option<OnInvalid>,
    /// With `apply`, where a revert wrote an id's highest revision, a revision that is no higher counts as `auto`.
    #[param(inline)]
    on_reverted: Option<OnReverted>,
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
enum OnReverted {
    Apply,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum OnInvalid {
    Reject,
    Quarantine,
}

impl WriteOptions {
    pub fn options(&self, origin: Origin) -> Result<writer::Options, Problem> {
        let changeset = self.changeset.as_deref().map(Name::id).transpose();
        let changeset = changeset.map_err(|invalid| Problem::parameter("changeset", invalid))?;
        Ok(writer::Options {
            origin: Origin { changeset, ..origin },
            include_events: self.include == Some(Include::Events),
            dry_run: self.dry_run == Some(true),
            backfill: self.backfill == Some(true),
            on_negative: self.on_negative,
            ..writer::Options::default()
        })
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
        Ok(Origin { sender: caller.name().cloned(), override_reason, ..Origin::default() })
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

    pub fn added_to(self, options: writer::Options) -> writer::Options {
        writer::Options { on_conflict: self.on_conflict, pass_reverts: self.on_reverted.is_some(), ..options }
    }

    pub fn invalids(self) -> Invalids {
        if self.on_invalid == Some(OnInvalid::Quarantine) { Invalids::SetAside } else { Invalids::Refuse }
    }
}

/// Reads a reason that is kept for the audit.
pub fn reason(text: &str) -> Result<String, Invalid> {
    if text.trim().is_empty() { Err(Invalid::new("empty", "needs a reason")) } else { remark(text.trim(), 2_000) }
}
