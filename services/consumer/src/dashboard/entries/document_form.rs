//! Entering or amending a document. Its lines' fields are named as ingest names them in its errors: `lines[0].item`.

use axum::http::{Method, StatusCode};
use axum::response::Response;
use maud::{Markup, html};
use refold_platform::tokens::Role;
use refold_protocol::{DocumentHeader, FlatRecord};
use serde_json::Value;

use super::fields::{self, SUBSTANCE};
use super::history::{History, Kind};
use super::revise::{self, Editing};
use crate::dashboard::form::Form;
use crate::dashboard::frame::Done;
use crate::dashboard::links;
use crate::dashboard::proposal::{Panel, Proposal, Sheet};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::visit::Visit;

const MAX_LINES: usize = 500;
const BLANK_LINES: usize = 2;
const BLANK_LINES_ON_REQUEST: usize = 6;
/// The form shows these only where a line has its own.
const OWN: [&str; 4] = ["occurred_at", "source", "reference", "note"];

fn prefix(place: usize) -> String {
    format!("lines[{place}].")
}

fn line_count(form: &Form) -> usize {
    (0..MAX_LINES + BLANK_LINES_ON_REQUEST).take_while(|place| form.has(&(prefix(*place) + "type"))).count()
}

pub async fn page(visit: Visit) -> Result<Response, Refusal> {
    visit.ingest_as(Role::Write)?;
    let editing: Editing = visit.query()?;
    let form = match &editing.id {
        Some(id) => stored_form(&visit, &History::load(&visit, Kind::Document, id).await?, editing.from)?,
        None => revise::blank_form(&visit, Kind::Document),
    };
    Ok(show(&visit, &editing, &form, Panel::default(), BLANK_LINES))
}

fn stored_form(visit: &Visit, history: &History, from: Option<usize>) -> Result<Form, Refusal> {
    let mut form = revise::form_on(history);
    let Some(content) = history.to_edit(from) else { return Ok(form) };
    if content.lines.len() > MAX_LINES {
        let detail =
            format!("a form takes up to {MAX_LINES} lines; amend this document with `refold import` or the API");
        return Err(Refusal { status: StatusCode::UNPROCESSABLE_ENTITY, detail });
    }
    fields::fill_header(&mut form, &content.header, &visit.zone);
    for (place, line) in content.lines.iter().enumerate() {
        form.put_all(&prefix(place), line_form(line, &content.header));
    }
    Ok(form)
}

/// What a line has from its document is left out, so that it follows an amendment of that.
fn line_form(line: &FlatRecord, header: &DocumentHeader) -> Form {
    let mut form = Form::default();
    form.set_if("line", line.line.as_ref());
    fields::fill_substance(&mut form, line);
    form.set_if("occurred_at", line.occurred_at.filter(|_| line.occurred_at != header.occurred_at));
    form.set_if("source", line.source.as_ref().filter(|_| line.source != header.source));
    form.set_if("reference", line.reference.as_ref().filter(|_| line.reference != header.reference));
    form.set_if("note", line.note.as_ref());
    form
}

/// Closes the gaps that blank and removed lines leave, and labels each new line with the next free number.
fn tidy_lines(form: &mut Form) {
    let all: Vec<_> = (0..line_count(form)).map(|place| form.take_all(&prefix(place))).collect();
    let mut last_number = all.iter().filter_map(|line| line.get("line").trim().parse::<u32>().ok()).max().unwrap_or(0);
    let is_used =
        |line: &Form| !line.has("remove") && ["item", "quantity"].iter().any(|field| line.filled(field).is_some());
    for (place, mut line) in all.into_iter().filter(is_used).enumerate() {
        if line.filled("line").is_none() {
            last_number = last_number.saturating_add(1);
            line.set("line", last_number);
        }
        form.put_all(&prefix(place), line);
    }
}

pub async fn send(visit: Visit, mut form: Form) -> Result<Response, Refusal> {
    visit.ingest_as(Role::Write)?;
    let editing: Editing = visit.query()?;
    tidy_lines(&mut form);
    if form.has("more") {
        return Ok(show(&visit, &editing, &form, Panel::default(), BLANK_LINES_ON_REQUEST));
    }
    // To ingest, no lines mean a cancellation.
    if line_count(&form) == 0 {
        let detail = "a document needs a line with an item and a quantity".to_owned();
        let panel = Panel::refusing(Refusal { status: StatusCode::UNPROCESSABLE_ENTITY, detail });
        return Ok(show(&visit, &editing, &form, panel, BLANK_LINES));
    }

    let id = editing.id.as_ref().map_or(form.get("id").trim(), |id| id.as_str()).to_owned();
    let line_fields = [&["line"][..], &SUBSTANCE, &OWN].concat();
    let lines = (0..line_count(&form)).map(|place| Value::from(fields::filled(&form, &prefix(place), &line_fields)));
    let mut document = fields::filled_header(&form, &visit.zone);
    document.insert("lines".into(), lines.collect());
    let proposal = match editing.id {
        Some(_) => Proposal { method: Method::PUT, path: Kind::Document.api_path(&id), body: document.into() },
        None => {
            document.insert("id".into(), id.clone().into());
            document.insert("revision".into(), 1.into());
            Proposal { method: Method::POST, path: "/documents?on_conflict=reject".into(), body: vec![document].into() }
        }
    };
    let again = |form: &Form, panel| show(&visit, &editing, form, panel, BLANK_LINES);
    revise::submit(&visit, (Kind::Document, &id), form, proposal, Done::Stored, again).await
}

fn show(visit: &Visit, editing: &Editing, form: &Form, panel: Panel, blank_lines: usize) -> Response {
    let used = line_count(form);
    let fields = html! {
        @if editing.id.is_none() { div.fields { (form.text("id", "Id")) } }
        (fields::header(visit, form))
        h2 #lines { "Lines" }
        @for place in 0..(used + blank_lines).min(MAX_LINES).max(used) { (line(visit, form, place, place < used)) }
        p.actions {
            button.second name="more" value="lines" formaction={ (links::here(visit, &[])) "#lines" } { "More lines" }
            span.quiet { "A line without an item and a quantity is left out." }
        }
    };
    let heading = revise::heading(visit, Kind::Document, "Amend", editing.id.as_ref());
    panel.page(visit, form, Sheet { title: "Document", heading, fields, deed: "Store the document" })
}

fn line(visit: &Visit, form: &Form, place: usize, is_used: bool) -> Markup {
    let name = |field: &str| prefix(place) + field;
    html! {
        fieldset.fields.substance.line aria-label={ "Line " (place + 1) } {
            div.label { (form.text(&name("line"), "Line")) }
            (fields::substance(visit, form, &prefix(place)))
            @for (field, caption) in OWN.into_iter().zip(["Own date", "Own source", "Own reference", "Own note"]) {
                @if form.has(&name(field)) { (form.text(&name(field), caption)) }
            }
            @if is_used { (form.tick(&name("remove"), "Remove")) }
        }
    }
}
