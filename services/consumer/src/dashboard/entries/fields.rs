//! The fields that the forms of movements and documents share, each way: from a record into a form, onto the page, and
//! from the form into a request.

use maud::{Markup, html};
use refold_protocol::{DocumentHeader, FlatRecord, OccurredAt, Zone};
use serde_json::{Map, Value};

use crate::dashboard::form::Form;
use crate::dashboard::visit::Visit;

const TYPES: [&str; 5] = ["receipt", "issue", "adjustment", "transfer", "count"];
/// What a movement or a line says happened.
pub const SUBSTANCE: [&str; 7] = ["type", "item", "location", "to_location", "quantity", "unit_cost", "cost"];
pub const REMARKS: [&str; 3] = ["reference", "source", "note"];

pub fn fill_substance(form: &mut Form, record: &FlatRecord) {
    form.set("type", record.kind);
    form.set_if("item", record.item.as_ref());
    form.set_if("location", record.location.as_ref());
    form.set_if("to_location", record.to_location.as_ref());
    form.set_if("quantity", record.quantity);
    form.set_if("unit_cost", record.unit_cost);
    form.set_if("cost", record.cost);
}

pub fn fill_header(form: &mut Form, header: &DocumentHeader, zone: &Zone) {
    if let Some(occurred_at) = header.occurred_at {
        let (day, time) = day_and_time(occurred_at, zone);
        form.set("day", day);
        form.set("time", time);
        form.set("stored_at", occurred_at);
    }
    form.set_if("reference", header.reference.as_ref());
    form.set_if("source", header.source.as_ref());
    form.set_if("note", header.note.as_ref());
}

fn day_and_time(occurred_at: OccurredAt, zone: &Zone) -> (String, String) {
    match occurred_at {
        OccurredAt::Date(day) => (day.to_string(), String::new()),
        OccurredAt::Instant(instant) => (zone.day_of(instant).to_string(), zone.local(instant).time().to_string()),
    }
}

/// `prefix` starts each field's name.
pub fn substance(visit: &Visit, form: &Form, prefix: &str) -> Markup {
    let name = |field| format!("{prefix}{field}");
    let is_valued = visit.status.ledger.as_ref().is_none_or(|ledger| ledger.valuation.is_some());
    html! {
        (form.choice(&name("type"), "Type", &TYPES))
        (form.text(&name("item"), "Item"))
        (form.text(&name("location"), "Location"))
        (form.number(&name("quantity"), "Quantity"))
        div.for-transfer { (form.text(&name("to_location"), "To location")) }
        @if is_valued {
            div.for-receipt { (form.number(&name("unit_cost"), "Unit cost")) (form.number(&name("cost"), "Or total cost")) }
        }
    }
}

pub fn header(visit: &Visit, form: &Form) -> Markup {
    html! {
        div.fields {
            (form.hidden("stored_at"))
            (form.date("day", "Date"))
            (form.number("time", &format!("Time in {}, if known", visit.zone)))
            (form.text("reference", "Reference"))
            (form.text("source", "Source"))
            (form.paragraph("note", "Note"))
        }
    }
}

/// Those of some fields that are filled in. The page hides a price or a destination that the type has no use for, so
/// those are left out too.
pub fn filled(form: &Form, prefix: &str, fields: &[&str]) -> Map<String, Value> {
    let kind = form.get(&format!("{prefix}type"));
    let applies = |field: &&&str| match **field {
        "to_location" => kind == "transfer",
        "unit_cost" | "cost" => kind == "receipt",
        _ => true,
    };
    let entry = |field: &&str| {
        let name = format!("{prefix}{field}");
        let trimmed = form.filled(&name)?;
        // A remark that was left alone must stay as it is stored.
        let text = if REMARKS.contains(field) { form.get(&name) } else { trimmed };
        Some((field.to_string(), text.replace("\r\n", "\n").into()))
    };
    fields.iter().filter(applies).filter_map(entry).collect()
}

/// The date and the remarks. A time that was left alone stays the same instant, even in the hour that occurs twice.
pub fn filled_header(form: &Form, zone: &Zone) -> Map<String, Value> {
    let mut fields = filled(form, "", &REMARKS);
    let typed = (form.get("day").to_owned(), form.get("time").trim().to_owned());
    let stored = form.get("stored_at").parse().ok().filter(|stored| day_and_time(*stored, zone) == typed);
    let occurred_at = match (stored, typed) {
        (Some(stored), _) => stored.to_string(),
        (None, (day, time)) if time.is_empty() => day,
        (None, (day, time)) => format!("{day}T{}", with_seconds(&time)),
    };
    fields.insert("occurred_at".into(), occurred_at.into());
    fields
}

/// `9:30` as `09:30:00`. Ingest judges whatever else was typed.
fn with_seconds(time: &str) -> String {
    match time.split_once(':') {
        Some((hour, minute)) if !minute.contains(':') => format!("{hour:0>2}:{minute}:00"),
        Some((hour, rest)) => format!("{hour:0>2}:{rest}"),
        None => time.to_owned(),
    }
}
