//! Entering or amending a movement.

use axum::http::Method;
use axum::response::Response;
use maud::html;
use refold_platform::tokens::Role;

use super::fields::{self, REMARKS, SUBSTANCE};
use super::history::{History, Kind};
use super::revise::{self, Editing};
use crate::dashboard::form::Form;
use crate::dashboard::frame::Done;
use crate::dashboard::proposal::{Panel, Proposal, Sheet};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::visit::Visit;

pub async fn page(visit: Visit) -> Result<Response, Refusal> {
    visit.ingest_as(Role::Write)?;
    let editing: Editing = visit.query()?;
    let form = match &editing.id {
        Some(id) => stored_form(&visit, &History::load(&visit, Kind::Movement, id).await?, editing.from),
        None => new_form(&visit)?,
    };
    Ok(show(&visit, &editing, &form, Panel::default()))
}

fn stored_form(visit: &Visit, history: &History, from: Option<usize>) -> Form {
    let mut form = revise::form_on(history);
    if let Some(content) = history.to_edit(from) {
        fields::fill_header(&mut form, &content.header, &visit.zone);
        fields::fill_substance(&mut form, &content.lines[0]);
    }
    form
}

/// A link may fill fields in, as those from a key's page and from quarantine do.
fn new_form(visit: &Visit) -> Result<Form, Refusal> {
    let mut form = revise::blank_form(visit, Kind::Movement);
    for (name, value) in visit.query::<Vec<(String, String)>>()? {
        match name.as_str() {
            "new_id" => form.set("id", value),
            name if [&SUBSTANCE[..], &REMARKS, &["day", "time"]].concat().contains(&name) => form.set(name, value),
            _ => {}
        }
    }
    Ok(form)
}

pub async fn send(visit: Visit, form: Form) -> Result<Response, Refusal> {
    let editing: Editing = visit.query()?;
    let id = editing.id.as_ref().map_or(form.get("id").trim(), |id| id.as_str()).to_owned();
    let mut record = fields::filled(&form, "", &SUBSTANCE);
    record.extend(fields::filled_header(&form, &visit.zone));
    let path = match editing.id {
        Some(_) => Kind::Movement.api_path(&id) + "/amendments",
        None => {
            record.insert("id".into(), id.clone().into());
            "/movements?on_conflict=reject".into()
        }
    };
    let proposal = Proposal { method: Method::POST, path, body: record.into() };
    let again = |form: &Form, panel| show(&visit, &editing, form, panel);
    revise::submit(&visit, (Kind::Movement, &id), form, proposal, Done::Stored, again).await
}

fn show(visit: &Visit, editing: &Editing, form: &Form, panel: Panel) -> Response {
    let fields = html! {
        @if editing.id.is_none() { div.fields { (form.text("id", "Id")) } }
        div.fields.substance { (fields::substance(visit, form, "")) }
        (fields::header(visit, form))
    };
    let heading = revise::heading(visit, Kind::Movement, "Amend", editing.id.as_ref());
    panel.page(visit, form, Sheet { title: "Movement", heading, fields, deed: "Store the movement" })
}
