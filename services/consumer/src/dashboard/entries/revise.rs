//! What entering, amending and cancelling have in common: none overwrites what somebody else has stored meanwhile.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};
use refold_protocol::Name;
use serde::Deserialize;
use uuid::Uuid;

use super::entry::details;
use super::history::{History, Kind};
use crate::dashboard::form::Form;
use crate::dashboard::frame::Done;
use crate::dashboard::proposal::{self, Panel, Proposal, Step};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::visit::Visit;
use crate::dashboard::{links, show};

#[derive(Deserialize)]
pub struct Editing {
    /// `None` for a new entry.
    pub id: Option<Name>,
    /// The place of the content to start from, as when a conflict is settled.
    pub from: Option<usize>,
}

/// A form that will replace the highest revision.
pub fn form_on(history: &History) -> Form {
    let mut form = Form::default();
    rest_on(&mut form, history);
    form
}

fn rest_on(form: &mut Form, history: &History) {
    form.set("base", history.revision);
    form.set("seen", history.highest().count());
}

/// Another content has come for the revision that the form replaces. `If-Match` names only the revision.
fn has_new_rival(form: &Form, history: &History) -> bool {
    form.get("base") == history.revision.to_string() && form.get("seen") != history.highest().count().to_string()
}

/// A form for a new entry of today, with an id that can be kept or replaced.
pub fn blank_form(visit: &Visit, kind: Kind) -> Form {
    let mut form = Form::default();
    let letter = kind.as_str()[..1].to_uppercase();
    form.set("id", format!("{letter}-{}", &Uuid::new_v4().simple().to_string()[..10].to_uppercase()));
    form.set("day", visit.today());
    form
}

/// Stores the proposal and leads to the entry's page, or has `show` give the form again.
pub async fn submit(
    visit: &Visit,
    (kind, id): (Kind, &str),
    mut form: Form,
    proposal: Proposal,
    done: Done,
    show: impl FnOnce(&Form, Panel) -> Response,
) -> Result<Response, Refusal> {
    let history = async || History::load(visit, kind, &id.parse().ok()?).await.ok();
    let is_new = !form.has("base");
    if !is_new
        && let Some(history) = history().await
        && has_new_rival(&form, &history)
    {
        rest_on(&mut form, &history);
        return Ok(show(&form, Panel::complaining(StatusCode::CONFLICT, changed_meanwhile(visit, &history))));
    }

    let mut panel = match proposal::submit(visit, &mut form, proposal).await? {
        Step::Stored => return Ok(done.go_to(&kind.page(visit, "", id))),
        Step::Shown(panel) => panel,
    };
    if panel.is_outdated
        && let Some(history) = history().await
    {
        rest_on(&mut form, &history);
        panel.complaint = Some(changed_meanwhile(visit, &history));
    }
    // It repeats a first revision that no longer applies.
    if is_new && panel.is_repeat && history().await.is_some_and(|history| history.contents.len() > 1) {
        panel = Panel::complaining(StatusCode::CONFLICT, proposal::id_taken());
    }
    for error in &mut form.errors {
        if error.field == "occurred_at" {
            error.field = "day".into();
        }
    }
    Ok(show(&form, panel))
}

fn changed_meanwhile(visit: &Visit, history: &History) -> Markup {
    html! {
        p {
            b { "Someone else has changed this " (history.kind) " meanwhile, so nothing was stored. " }
            "It now says what follows. What you typed is kept below: preview it again to replace this."
        }
        @for (_, content) in history.highest() { div.card { (details(visit, history.kind, content, &[])) } }
    }
}

/// The way back, and the title, of a form.
pub fn heading(visit: &Visit, kind: Kind, verb: &str, id: Option<&Name>) -> Markup {
    html! {
        @match id {
            Some(id) => {
                p.crumb { a href=(kind.page(visit, "", id.as_str())) { "← " (show::label(kind)) " " bdi { (id) } } }
                h1 { (verb) " " (kind) " " bdi { (id) } }
            }
            None => div.bar {
                h1 { "Enter a " (kind) }
                nav.tabs aria-label="What to enter" { @for other in Kind::ALL {
                    a href=(links::to(visit, &format!("/{other}/edit"), &[])) aria-current=[(*other == kind).then_some("true")] {
                        (show::label(other))
                    }
                } }
            },
        }
    }
}
