//! A write that is previewed before it is stored. Every form that changes stock goes this way.
//!
//! The preview is a dry run of the very request. Its digest comes back with the form, so what is stored is what was
//! seen: a form that has been edited since is previewed again.

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use refold_api::ApiError;
use refold_api::ingest::{RecordResult, Written};
use refold_platform::tokens::Role;
use refold_protocol::Outcome;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::form::{Form, digest};
use super::refusal::Refusal;
use super::show::sentence;
use super::visit::Visit;
use super::{frame, links, preview};

const ERRORS_SHOWN: usize = 20;

pub struct Proposal {
    pub method: Method,
    /// Under the ledger, with any options of its own.
    pub path: String,
    pub body: Value,
}

pub enum Step {
    Stored,
    Shown(Panel),
}

/// What stands around a form's fields.
#[derive(Default)]
pub struct Panel {
    status: StatusCode,
    /// The revision that the form was made from is no longer the highest.
    pub is_outdated: bool,
    /// The ledger has that revision already, with the same content.
    pub is_repeat: bool,
    pub complaint: Option<Markup>,
    /// With the digest of what was previewed.
    preview: Option<(Markup, String)>,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(flatten)]
    written: Written,
    #[serde(default)]
    results: Vec<RecordResult>,
}

/// Previews it, or stores it if that is asked for and it has been previewed. The form's `base` is the revision that
/// it replaces, if any. Its `seen` marks whatever else the request rests on, so that a change to that is previewed too.
pub async fn submit(visit: &Visit, form: &mut Form, proposal: Proposal) -> Result<Step, Refusal> {
    let ingest = visit.ingest_as(Role::Write)?;
    let Proposal { method, path, body } = proposal;
    let digest = digest(&(&path, body.to_string(), form.get("base"), form.get("seen"), form.get("override")));
    let is_to_store = form.get("store") == digest;

    let mut call = ingest.call(method, &path).json(&body).query_if("override", form.filled("override"));
    if let Ok(base) = form.get("base").parse::<u64>() {
        call = call.header("if-match", &format!("\"{base}\""));
    }
    call = match is_to_store {
        true => call.header("idempotency-key", &form.idempotency_key(&digest)),
        false => call.query("dry_run", true).query("include", "events"),
    };
    let Reply { written, results } = match call.read().await {
        Ok(reply) => reply,
        Err(error) => return Ok(Step::Shown(refused(error, form, is_to_store))),
    };
    if results.iter().any(|result| result.outcome == Outcome::Stale) {
        return Ok(Step::Shown(Panel::complaining(StatusCode::CONFLICT, id_taken())));
    }
    if is_to_store {
        visit.let_view_reach(written.sequence).await;
        return Ok(Step::Stored);
    }
    let is_repeat = results.iter().any(|result| result.outcome == Outcome::Duplicate);
    let preview = html! {
        @if form.has("store") { p.banner.warn { "Something has changed since the last preview, so here is a new one." } }
        @if is_repeat { p { "Exactly this is stored already." } }
        (preview::of(ingest, &written).await)
    };
    // Storing this preview is a new deed, even if the same form has stored the same before.
    form.set("once", Uuid::new_v4());
    Ok(Step::Shown(Panel { preview: Some((preview, digest)), is_repeat, ..Panel::default() }))
}

pub fn id_taken() -> Markup {
    html! { b { "That id is in use already. " } "Choose another, or find it and amend it." }
}

fn refused(error: ApiError, form: &mut Form, was_to_store: bool) -> Panel {
    let code = error.code().map(String::from);
    let may_be_stored = was_to_store && matches!(code.as_deref(), None | Some("" | "outcome_unknown"));
    if let ApiError::Refused { problem, .. } = &error {
        form.errors.clone_from(&problem.errors);
    }
    let Refusal { status, detail } = error.into();
    let complaint = html! {
        @if may_be_stored {
            b { "It is not known whether this was stored. " } (sentence(&detail))
            " Preview and store it again: that never stores it twice."
        } @else if code.as_deref() == Some("conflict") && !form.has("base") {
            (id_taken())
        } @else {
            b { "Nothing was stored. " } (sentence(&detail))
            @if form.errors.len() > 1 {
                ul { @for error in form.errors.iter().take(ERRORS_SHOWN) { li { (error.field) ": " (error.detail) } } }
            }
        }
    };
    Panel { is_outdated: code.as_deref() == Some("precondition_failed"), ..Panel::complaining(status, complaint) }
}

/// What a form's page says and asks.
pub struct Sheet<'a> {
    pub title: &'a str,
    /// Above the form.
    pub heading: Markup,
    pub fields: Markup,
    /// On the button that stores it.
    pub deed: &'a str,
}

impl Panel {
    pub fn complaining(status: StatusCode, complaint: Markup) -> Self {
        Self { status, complaint: Some(complaint), ..Self::default() }
    }

    pub fn refusing(Refusal { status, detail }: Refusal) -> Self {
        Self::complaining(status, html! { b { "Nothing was stored. " } (sentence(&detail)) })
    }

    /// Enter presses a form's first button, so an unseen one that previews comes before all others.
    pub fn page(self, visit: &Visit, form: &Form, sheet: Sheet) -> Response {
        let content = html! {
            (sheet.heading)
            form method="post" action={ (links::here(visit, &[])) "#outcome" } {
                @if let Some(complaint) = &self.complaint { div #outcome .banner.bad role="alert" { (complaint) } }
                input.default type="submit" value="Preview" tabindex="-1" aria-hidden="true";
                section.card {
                    (form.once())
                    (form.hidden("base"))
                    (form.hidden("seen"))
                    (sheet.fields)
                    @if visit.may(Role::Admin) {
                        details open[form.filled("override").is_some() || self.status == StatusCode::CONFLICT] {
                            summary { "Pass the period lock or the policy" }
                            div.fields { (form.text("override", "Reason for the override")) }
                        }
                    }
                    p.actions { button.second[self.preview.is_some()] { "Preview" } }
                }
                @if let Some((preview, digest)) = &self.preview {
                    section #outcome .card.preview {
                        h2 { "What would change" }
                        (preview)
                        p.actions { button name="store" value=(digest) { (sheet.deed) } span.quiet { "Nothing is stored yet." } }
                    }
                }
            }
        };
        (self.status, frame::page(sheet.title, visit, content)).into_response()
    }
}
