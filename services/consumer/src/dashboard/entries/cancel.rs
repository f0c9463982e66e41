//! Cancelling a movement or a document.

use axum::http::Method;
use axum::response::Response;
use maud::html;
use refold_platform::tokens::Role;
use refold_protocol::Name;

use super::entry::Named;
use super::history::{History, Kind};
use super::{fields, revise};
use crate::dashboard::form::Form;
use crate::dashboard::frame::Done;
use crate::dashboard::proposal::{Panel, Proposal, Sheet};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::visit::Visit;

pub async fn page(kind: Kind, visit: Visit) -> Result<Response, Refusal> {
    visit.ingest_as(Role::Write)?;
    let Named { id } = visit.query()?;
    let form = revise::form_on(&History::load(&visit, kind, &id).await?);
    Ok(show(&visit, kind, &id, &form, Panel::default()))
}

pub async fn send(kind: Kind, visit: Visit, form: Form) -> Result<Response, Refusal> {
    let Named { id } = visit.query()?;
    let path = kind.api_path(id.as_str()) + "/cancellations";
    let proposal = Proposal { method: Method::POST, path, body: fields::filled(&form, "", &["note"]).into() };
    let again = |form: &Form, panel| show(&visit, kind, &id, form, panel);
    revise::submit(&visit, (kind, id.as_str()), form, proposal, Done::Cancelled, again).await
}

fn show(visit: &Visit, kind: Kind, id: &Name, form: &Form, panel: Panel) -> Response {
    let fields = html! {
        p { "A cancelled " (kind) " counts for nothing. Its revisions stay, and it can be entered again." }
        div.fields { (form.paragraph("note", "Why")) }
    };
    let heading = revise::heading(visit, kind, "Cancel", Some(id));
    panel.page(visit, form, Sheet { title: "Cancel", heading, fields, deed: &format!("Cancel the {kind}") })
}
