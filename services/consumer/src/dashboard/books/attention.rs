//! What waits for a person: conflicts, quarantined records, dead reruns and subscriptions that are behind.

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use maud::{Markup, html};
use refold_api::ingest::{Conflict, Quarantined, Rerun};
use refold_api::relay::{Subscription, SubscriptionState, VIEW};
use refold_api::{Call, ListPage};
use refold_platform::tokens::Role;
use refold_protocol::words;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::dashboard::form::Form;
use crate::dashboard::frame::{self, Done};
use crate::dashboard::links;
use crate::dashboard::refusal::Refusal;
use crate::dashboard::show::{count, label, moment, sentence};
use crate::dashboard::table::{table_or, text};
use crate::dashboard::visit::Visit;
use crate::upstream::segment;

const ON_A_PAGE: usize = 25;
const RAW_CHARS_SHOWN: usize = 2_000;

words! {
    /// What a button on this page does.
    pub enum Action {
        DismissRecord = "dismiss_record",
        RetryRerun = "retry_rerun",
        DismissRerun = "dismiss_rerun",
        Pause = "pause",
        Resume = "resume",
        Resync = "resync",
    }
}

/// The cursor of each list.
#[derive(Deserialize)]
struct Cursors {
    conflicts: Option<String>,
    quarantine: Option<String>,
    reruns: Option<String>,
    subscriptions: Option<String>,
}

pub async fn page(visit: Visit) -> Result<Response, Refusal> {
    show(&visit, &Form::default(), None).await
}

pub async fn act(visit: Visit, form: Form) -> Result<Response, Refusal> {
    let unknown =
        || Refusal { status: StatusCode::BAD_REQUEST, detail: "the form names no action of this page".into() };
    let action: Action = form.get("action").parse().map_err(|_| unknown())?;
    let subject = segment(form.get("subject"));
    let reason = json!({ "reason": form.get("reason") });
    let ingest = visit.ingest_as(Role::Write)?;
    let (api, path, body, done) = match action {
        Action::DismissRecord => (ingest, format!("/quarantine/{subject}/dismiss"), reason, Done::Dismissed),
        Action::DismissRerun => (ingest, format!("/reruns/{subject}/dismiss"), reason, Done::Dismissed),
        Action::RetryRerun => (ingest, format!("/reruns/{subject}/retry"), json!({}), Done::Retried),
        Action::Pause | Action::Resume | Action::Resync => {
            let relay = visit.relay.as_ref().ok_or_else(unknown)?;
            (relay, format!("/subscriptions/{subject}/{action}"), json!({}), Done::Steered)
        }
    };
    let key = form.idempotency_key(&(&path, body.to_string()));
    match api.call(Method::POST, &path).header("idempotency-key", &key).json(&body).send().await {
        Ok(_) => Ok(done.go_to(&links::here(&visit, &[]))),
        Err(error) => show(&visit, &form, Some(error.into())).await,
    }
}

async fn show(visit: &Visit, sent: &Form, refusal: Option<Refusal>) -> Result<Response, Refusal> {
    let cursors: Cursors = visit.query()?;
    let ingest = visit.ingest()?;
    let buttons = Buttons { visit, sent };
    let conflicts = section(visit, "conflicts", "Conflicts", ingest.get("/conflicts"), cursors.conflicts, |all| {
        conflicts(visit, all)
    });
    let quarantine =
        section(visit, "quarantine", "Quarantined records", ingest.get("/quarantine"), cursors.quarantine, |all| {
            quarantine(&buttons, all)
        });
    let reruns = section(visit, "reruns", "Dead reruns", ingest.get("/reruns?state=dead"), cursors.reruns, |all| {
        reruns(&buttons, all)
    });
    let subscriptions = async {
        let Some(relay) = visit.relay.as_ref().filter(|_| visit.may(Role::Admin)) else {
            return html! { p.quiet { "Subscriptions are shown to admins, if the consumer has " code { "--relay-url" } "." } };
        };
        let call = relay.get("/subscriptions");
        section(visit, "subscriptions", "Subscriptions", call, cursors.subscriptions, |all| {
            subscriptions(&buttons, all)
        })
        .await
    };
    let sections = tokio::join!(conflicts, quarantine, reruns, subscriptions);
    let content = html! {
        h1 { "Needs attention" }
        @if let Some(refusal) = &refusal { p.banner.bad role="alert" { b { "That was not done. " } (sentence(&refusal.detail)) } }
        (sections.0) (sections.1) (sections.2) (sections.3)
    };
    let status = refusal.map_or(StatusCode::OK, |refusal| refusal.status);
    Ok((status, frame::page("Attention", visit, content)).into_response())
}

/// One list. If its service does not answer, the others are still shown.
async fn section<T: DeserializeOwned>(
    visit: &Visit,
    name: &str,
    title: &str,
    call: Call,
    cursor: Option<String>,
    render: impl FnOnce(&[T]) -> Markup,
) -> Markup {
    let listed = call.query("limit", ON_A_PAGE).query_if("cursor", cursor).read::<ListPage<T>>().await;
    html! {
        section.card id=(name) {
            h2 { (title) }
            @match listed {
                Ok(ListPage { data, next }) => { (render(&data)) (links::pager(visit, name, name, next.as_deref())) }
                Err(error) => p.banner.bad { (sentence(&Refusal::from(error).detail)) },
            }
        }
    }
}

struct Buttons<'a> {
    visit: &'a Visit,
    /// The form that was refused, if one was.
    sent: &'a Form,
}

impl Buttons<'_> {
    fn button(&self, action: Action, subject: &str, caption: &str) -> Markup {
        let was_sent = self.sent.get("action") == action.as_str() && self.sent.get("subject") == subject;
        html! {
            @if self.visit.may(Role::Write) {
                form.search method="post" action=(links::here(self.visit, &[])) {
                    (Form::default().once())
                    input type="hidden" name="action" value=(action);
                    input type="hidden" name="subject" value=(subject);
                    @if matches!(action, Action::DismissRecord | Action::DismissRerun) {
                        input name="reason" value=[was_sent.then(|| self.sent.get("reason"))] placeholder="Reason"
                            aria-label="Reason" required;
                    }
                    button.second { (caption) }
                }
            }
        }
    }
}

fn conflicts(visit: &Visit, conflicts: &[Conflict]) -> Markup {
    let rows = conflicts.iter().map(|conflict| {
        let keys = html! { @for key in &conflict.keys { div { (links::key(visit, key, &[])) } } };
        [text(links::movement(visit, &conflict.id)), text(keys), text(count(conflict.contents.len(), "content"))]
    });
    table_or("No revision has arrived with two contents.", &["To settle", "Freezes", "Has"], rows)
}

fn quarantine(buttons: &Buttons, records: &[Quarantined]) -> Markup {
    let visit = buttons.visit;
    html! {
        @if records.is_empty() { p.quiet { "No record has been set aside." } }
        @for record in records {
            div.entry {
                p {
                    b { (record.errors.iter().map(|error| format!("{} {}", error.field, error.detail)).join("; ")) }
                    small {
                        "Received " (moment(record.received_at, &visit.zone))
                        @if let Some(sender) = &record.sender { " from " bdi { (sender) } }
                    }
                }
                pre { code { (record.raw.chars().take(RAW_CHARS_SHOWN).collect::<String>()) } }
                div.actions {
                    @if let Some(address) = entering_again(visit, &record.raw) { a.button.second href=(address) { "Enter it corrected" } }
                    (buttons.button(Action::DismissRecord, &record.id.to_string(), "Dismiss"))
                }
            }
        }
    }
}

/// The form for a new movement, with whatever can be read of a quarantined one.
fn entering_again(visit: &Visit, raw: &str) -> Option<String> {
    let is_offered = visit.may(Role::Write) && raw.len() <= RAW_CHARS_SHOWN;
    let record: Map<String, Value> = serde_json::from_str(raw).ok().filter(|_| is_offered)?;
    if record.contains_key("lines") {
        return None;
    }
    let mut fields = Vec::new();
    for (name, value) in &record {
        let value = value
            .as_str()
            .map_or_else(|| if value.is_null() { String::new() } else { value.to_string() }, String::from);
        match name.as_str() {
            "id" => fields.push(("new_id", value)),
            "occurred_at" => {
                let (day, time) = value.split_once('T').unwrap_or((&value, ""));
                fields.extend([("day", day.to_owned()), ("time", time.to_owned())]);
            }
            name => fields.push((name, value)),
        }
    }
    let query = fields.iter().filter(|(name, _)| !["ledger", "from", "done"].contains(name));
    Some(links::to(visit, "/movement/edit", &query.map(|(name, value)| (*name, value.as_str())).collect_vec()))
}

fn reruns(buttons: &Buttons, reruns: &[Rerun]) -> Markup {
    html! {
        @if reruns.is_empty() { p.quiet { "No rerun has failed for good." } }
        @for rerun in reruns {
            div.entry {
                p {
                    b { (label(rerun.action)) " of " bdi { (rerun.item) } " at " bdi { (rerun.location) } }
                    " failed " (count(rerun.attempts, "time")) ": " (rerun.error.as_deref().unwrap_or_default())
                    small { "Rerun " (rerun.id) ", asked for " (moment(rerun.requested_at, &buttons.visit.zone)) }
                }
                div.actions {
                    (buttons.button(Action::RetryRerun, &rerun.id.to_string(), "Retry"))
                    (buttons.button(Action::DismissRerun, &rerun.id.to_string(), "Dismiss"))
                }
            }
        }
    }
}

fn subscriptions(buttons: &Buttons, subscriptions: &[Subscription]) -> Markup {
    html! {
        @for subscription in subscriptions {
            @let name = subscription.name.as_str();
            @let is_active = subscription.state == SubscriptionState::Active;
            div.entry data-key=(name) {
                p {
                    b { (name) } " " span.tag.good[is_active].warn[!is_active] { (subscription.state) } " "
                    @if subscription.lag == 0 { span.quiet { "up to date" } } @else { span.tag.warn { (count(subscription.lag, "event")) " behind" } }
                    small {
                        @if name == VIEW { "Feeds these pages" } @else { (subscription.url) }
                        @if let Some(oldest) = subscription.oldest_undelivered_at { " · waiting since " (moment(oldest, &buttons.visit.zone)) }
                    }
                }
                @if let Some(error) = &subscription.last_error { p.banner.bad { (count(subscription.failures, "failure")) ": " (error) } }
                @if let Some(reason) = &subscription.needs_resync { p.banner.bad { "It needs a resync: " (reason) "." } }
                div.actions {
                    @if !is_active { (buttons.button(Action::Resume, name, "Resume")) }
                    @else if subscription.failures > 0 { (buttons.button(Action::Resume, name, "Try now")) }
                    @if is_active { (buttons.button(Action::Pause, name, "Pause")) }
                    details { summary { "Resync" } p { "This sends it the whole ledger again." } (buttons.button(Action::Resync, name, "Start a resync")) }
                }
            }
        }
    }
}
