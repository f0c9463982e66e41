//! What writing records and writing documents have in common: from a body to the writer's answer.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use refold_engine::{Input, Precondition};
use refold_platform::Problem;
use refold_platform::access::Caller;
use refold_platform::http::{Query, Reply, Submission};
use refold_protocol::{
    Draft, FieldError, Incoming, IncomingDocument, Invalid, LedgerName, MissingRevision, Name, Zone,
};
use serde_json::json;

use super::entries::Entries;
use super::options::{Override, RecordOptions, WriteOptions};
use super::precondition;
use super::prices::{MayHavePrice, read_checking_prices};
use crate::state::Ingest;
use crate::writer::{Options, Write};
use crate::{nearest, problems};

/// A record or a document.
pub trait Revised: MayHavePrice {
    fn read(draft: Draft, zone: &Zone, missing: MissingRevision) -> Result<Self, Vec<FieldError>>;
    fn id(&self) -> &Name;
    fn input(all: Vec<Self>) -> Input;
}

impl Revised for Incoming {
    fn read(draft: Draft, zone: &Zone, missing: MissingRevision) -> Result<Self, Vec<FieldError>> {
        draft.into_record(zone, missing)
    }

    fn id(&self) -> &Name {
        &self.record.id
    }

    fn input(all: Vec<Self>) -> Input {
        Input::Records(all)
    }
}

impl Revised for IncomingDocument {
    fn read(draft: Draft, zone: &Zone, missing: MissingRevision) -> Result<Self, Vec<FieldError>> {
        draft.into_document(zone, missing)
    }

    fn id(&self) -> &Name {
        &self.document.header.id
    }

    fn input(all: Vec<Self>) -> Input {
        Input::Documents(all)
    }
}

/// All that a query says about how to write records or documents.
pub struct RecordQuery {
    pub records: RecordOptions,
    options: Options,
    precondition: Option<Precondition>,
}

impl<S: Sync> FromRequestParts<S> for RecordQuery {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let origin = Query::<Override>::of(&parts.uri)?.origin(&Caller::from_request_parts(parts, state).await?)?;
        let records = Query::<RecordOptions>::of(&parts.uri)?;
        let options = records.added_to(Query::<WriteOptions>::of(&parts.uri)?.options(origin)?);
        Ok(Self { records, options, precondition: None })
    }
}

impl RecordQuery {
    /// Writes the one object of a body whose path names its id. `complete` adds what else the route says about it.
    pub async fn submit_one<T: Revised>(
        mut self,
        ingest: &Ingest,
        (ledger, id): (LedgerName, Name),
        submission: Submission,
        complete: fn(&mut Draft),
    ) -> Result<Reply, Problem> {
        if id.is_line() {
            return Err(problems::document_line(&id));
        }
        let zone = ingest.zone(&ledger).await?;
        self.precondition = precondition::of(&submission.headers)?;
        let missing = match self.precondition {
            Some(_) => MissingRevision::Auto,
            None => self.records.missing_revision(MissingRevision::Refused),
        };
        let read = |mut draft: Draft| {
            draft.default_to("id", id.to_string());
            complete(&mut draft);
            let read = T::read(draft, &zone, missing)?;
            let differs =
                || vec![Invalid::new("id_mismatch", "differs from the id in the path; leave it out").in_field("id")];
            if *read.id() == id { Ok(read) } else { Err(differs()) }
        };
        let invalids = self.records.invalids();
        let read_body =
            |check_price| Entries::read_one(&submission, invalids, |draft: Draft| read(draft).and_then(check_price));
        let mut entries = read_checking_prices(ingest, &ledger, read_body).await?;
        for invalid in &mut entries.set_aside {
            // The id must be part of the raw content, or the same slip on two movements would be kept once.
            if invalid.id.replace(id.clone()).is_none() {
                invalid.raw = with_id(&invalid.raw, &id);
            }
        }
        self.submit(ingest, ledger, entries, zone, submission).await
    }

    /// Takes the submission, so that its bytes are freed while the write waits.
    pub async fn submit<T: Revised>(
        self,
        ingest: &Ingest,
        ledger: LedgerName,
        entries: Entries<T>,
        zone: Zone,
        submission: Submission,
    ) -> Result<Reply, Problem> {
        let write = Write {
            zone: Some(zone),
            set_aside: entries.set_aside,
            precondition: self.precondition,
            ..Write::new(T::input(entries.valid), self.options).sent_in(submission, &ledger, entries.bytes)?
        };
        match ingest.writer.submit(ledger.clone(), write).await {
            Err(problem) if problem.code == "unknown_key" => {
                Err(nearest::suggest(&ingest.pool, &ledger, problem).await)
            }
            answer => answer,
        }
    }
}

/// Puts an id in front of an object's fields. They stay as they were sent, which parsing them would not ensure. So an
/// `"id": null` among them stays too.
fn with_id(object: &str, id: &Name) -> String {
    let fields = object.trim_ascii().trim_start_matches('{').trim_ascii_start();
    let separator = if fields == "}" { "" } else { "," };
    format!(r#"{{"id":{}{separator}{fields}"#, json!(id))
}
