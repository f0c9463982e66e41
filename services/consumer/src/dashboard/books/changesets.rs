//! Changesets, and reverting one.

use axum::http::Method;
use axum::response::Response;
use itertools::Itertools;
use maud::html;
use refold_api::ListPage;
use refold_api::ingest::Changeset;
use refold_platform::tokens::Role;
use refold_protocol::Name;
use serde::Deserialize;
use serde_json::json;

use crate::dashboard::form::Form;
use crate::dashboard::frame::{self, Done};
use crate::dashboard::links;
use crate::dashboard::proposal::{self, Panel, Proposal, Sheet, Step};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::shell::Page;
use crate::dashboard::show::{count, moment};
use crate::dashboard::table::{table_or, text};
use crate::dashboard::visit::Visit;
use crate::upstream::segment;

const ON_A_PAGE: usize = 100;

#[derive(Deserialize)]
struct Choice {
    name: Option<Name>,
    cursor: Option<String>,
}

#[derive(Deserialize)]
struct Named {
    name: Name,
}

pub async fn page(visit: Visit) -> Result<Page, Refusal> {
    let Choice { name, cursor } = visit.query()?;
    let call = visit.ingest()?.get("/changesets").query_if("name", name.as_ref()).query("limit", ON_A_PAGE);
    let changesets: ListPage<Changeset> = call.query_if("cursor", cursor).read().await?;
    let rows = changesets.data.iter().map(|changeset| {
        let name = html! {
            bdi { (changeset.name) }
            @if let Some(reason) = &changeset.reason { " " small { bdi { (reason) } } }
        };
        let sent = html! {
            @if let Some(at) = changeset.last_committed_at { (moment(at, &visit.zone)) }
            @if let Some(sender) = &changeset.sender { " by " bdi { (sender) } }
        };
        let state = html! {
            @if changeset.reverted_by.is_some() { span.tag { "reverted" } " " }
            @if visit.may(Role::Write) {
                a href=(links::to(&visit, "/changesets/revert", &[("name", changeset.name.as_str())])) {
                    @if changeset.reverted_by.is_some() { "Revert again" } @else { "Revert" }
                }
            }
        };
        [text(name), text(sent), text(holdings(changeset)), text(state)]
    });
    let nothing = if name.is_some() { "No changeset has that name." } else { "There are none yet." };
    let content = html! {
        h1 { "Changesets" }
        section #changesets .card {
            div.bar {
                p.quiet { "A changeset is a group of writes, such as one import, that can be taken back together." }
                form.search role="search" {
                    (links::carried(&visit, None))
                    input type="search" name="name" value=[&name] placeholder="Whole name" aria-label="Whole name";
                    button.second { "Find" }
                }
            }
            (table_or(nothing, &["Name", "Sent", "Holds", "Undo"], rows))
            (links::pager(&visit, "cursor", "changesets", changesets.next.as_deref()))
        }
    };
    Ok(frame::page("Changesets", &visit, content))
}

fn holdings(changeset: &Changeset) -> String {
    let counts = [(changeset.records, "record"), (changeset.documents, "document"), (changeset.settings, "setting")];
    counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).join(", ")
}

pub async fn revert_page(visit: Visit) -> Result<Response, Refusal> {
    visit.ingest_as(Role::Write)?;
    let Named { name } = visit.query()?;
    Ok(show(&visit, &name, &Form::default(), Panel::default()))
}

pub async fn revert(visit: Visit, mut form: Form) -> Result<Response, Refusal> {
    let Named { name } = visit.query()?;
    // An import that is still running adds to its changeset.
    let found = visit.ingest_as(Role::Write)?.get("/changesets").query("name", &name).first::<Changeset>(1).await;
    match found {
        Ok(found) => form.set_if("seen", found.first().map(|changeset| changeset.last_commit)),
        Err(error) => return Ok(show(&visit, &name, &form, Panel::refusing(error.into()))),
    }
    let path = format!("/changesets/{}/revert", segment(name.as_str()));
    let body = json!({ "reason": form.get("reason"), "skip_changed": form.has("skip_changed") });
    match proposal::submit(&visit, &mut form, Proposal { method: Method::POST, path, body }).await? {
        Step::Stored => Ok(Done::Reverted.go_to(&links::to(&visit, "/changesets", &[]))),
        Step::Shown(panel) => Ok(show(&visit, &name, &form, panel)),
    }
}

fn show(visit: &Visit, name: &Name, form: &Form, panel: Panel) -> Response {
    let heading = html! {
        p.crumb { a href=(links::to(visit, "/changesets", &[])) { "← Changesets" } }
        h1 { "Revert " bdi { (name) } }
    };
    let fields = html! {
        p { "Everything that it touched is put back as it stood before, by new revisions. Nothing is deleted." }
        div.fields { (form.text("reason", "Reason")) }
        (form.tick("skip_changed", "Leave alone what has been changed again since, and revert the rest"))
    };
    panel.page(visit, form, Sheet { title: "Revert", heading, fields, deed: "Revert the changeset" })
}
