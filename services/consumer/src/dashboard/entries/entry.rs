//! The page of a movement or a document: what it says now, its conflict if it has one, and its revisions.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use refold_api::ingest::MovementState;
use refold_platform::tokens::Role;
use refold_protocol::{FlatRecord, Key, Name, StoredDocument};
use serde::Deserialize;

use super::history::{History, Kind};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::show::{count, label, occurred, provenance};
use crate::dashboard::table::{Cell, Row, figure, table, text};
use crate::dashboard::visit::Visit;
use crate::dashboard::{frame, links};

const LINES_SHOWN: usize = 500;

#[derive(Deserialize)]
pub struct Named {
    pub id: Name,
}

pub async fn page(kind: Kind, visit: Visit) -> Result<Response, Refusal> {
    let Named { id } = visit.query()?;
    let history = History::load(&visit, kind, &id).await?;
    let action = |action| kind.page(&visit, action, id.as_str());
    let content = html! {
        div.bar {
            h1 { span.quiet { (label(kind)) " " } bdi { (id) } " " (state_tag(history.state)) }
            @if visit.may(Role::Write) && history.to_edit(None).is_some() {
                p.actions {
                    @match history.state {
                        MovementState::Applied => a.button href=(action("/edit")) { "Amend" },
                        MovementState::Cancelled => a.button href=(action("/edit")) { "Enter it again" },
                        MovementState::Conflict => {}
                    }
                    @if history.state != MovementState::Cancelled {
                        a.button.second href=(action("/cancel")) { "Cancel it" }
                    }
                }
            }
        }
        @if history.state == MovementState::Conflict { (conflict(&visit, &history)) }
        @else { @for (_, content) in history.highest() { section #content .card { (details(&visit, kind, content, &[])) } } }
        (revisions(&visit, &history))
    };
    Ok(frame::page(&format!("{} {id}", label(kind)), &visit, content).into_response())
}

pub fn state_tag(state: MovementState) -> Markup {
    html! { span.tag.good[state == MovementState::Applied].bad[state == MovementState::Conflict] { (state) } }
}

fn conflict(visit: &Visit, history: &History) -> Markup {
    let contents: Vec<_> = history.highest().map(|(_, content)| content).collect();
    let action = |action| history.kind.page(visit, action, history.id.as_str());
    html! {
        p.banner.bad {
            b { "Revision " (history.revision) " arrived with " (count(contents.len(), "different content")) ". " }
            "Their keys are frozen until someone says which is right. What differs is marked."
        }
        div #conflict .sides { @for (place, content) in history.highest() {
            section.card {
                (details(visit, history.kind, content, &contents))
                @if visit.may(Role::Write) {
                    @let keeping = if content.lines.is_empty() { action("/cancel") } else { format!("{}&from={place}", action("/edit")) };
                    p.actions { a.button href=(keeping) { "Keep this one" } }
                }
            }
        } }
    }
}

/// The names and values of what a content says, apart from a document's lines.
fn facts(visit: &Visit, kind: Kind, content: &StoredDocument) -> Vec<(&'static str, Markup)> {
    let header = &content.header;
    let mut facts = Vec::new();
    match (kind, content.lines.first()) {
        (_, None) => facts.push(("Type", html! { "Cancelled" })),
        (Kind::Document, Some(_)) => facts.push(("Date", occurred(header.occurred_at, &visit.zone))),
        (Kind::Movement, Some(record)) => {
            facts.push(("Type", html! { (label(record.kind)) }));
            facts.push(("Key", place(visit, record)));
            facts.push(("Date", date(visit, record)));
            let figures = [("Quantity", record.quantity), ("Unit cost", record.unit_cost), ("Total cost", record.cost)];
            facts.extend(figures.into_iter().filter_map(|(name, figure)| Some((name, html! { b.day { (figure?) } }))));
        }
    }
    let remarks = [("Reference", &header.reference), ("Source", &header.source), ("Note", &header.note)];
    facts.extend(
        remarks.into_iter().filter_map(|(name, remark)| Some((name, html! { bdi.remark { (remark.as_ref()?) } }))),
    );
    facts
}

/// Whatever one of the `rivals` does not say in the same way is marked.
pub fn details(visit: &Visit, kind: Kind, content: &StoredDocument, rivals: &[&StoredDocument]) -> Markup {
    let rival_facts: Vec<_> = rivals.iter().map(|rival| facts(visit, kind, rival)).collect();
    let differs = |name: &str, value: &Markup| {
        rival_facts.iter().any(|facts| !facts.iter().any(|(other, said)| *other == name && said.0 == value.0))
    };
    html! {
        dl.facts {
            @for (name, value) in facts(visit, kind, content) {
                dt { (name) } dd.differs[differs(name, &value)] { (value) }
            }
            dt { "Sent" } dd { (provenance(&content.receipt, &visit.zone)) }
        }
        @if kind == Kind::Document && !content.lines.is_empty() { (lines(visit, content, rivals)) }
    }
}

fn lines(visit: &Visit, content: &StoredDocument, rivals: &[&StoredDocument]) -> Markup {
    let rows = content.lines.iter().take(LINES_SHOWN).map(|line| {
        let is_same = |other: &FlatRecord| other.line == line.line && substance(other) == substance(line);
        let differs = rivals.iter().any(|rival| !rival.lines.iter().any(is_same));
        let mut cells = vec![text(
            html! { span.differs[differs] { bdi { (line.line.iter().map(Name::as_str).collect::<String>()) } } },
        )];
        cells.extend(record_cells(visit, line));
        Row { cells, identity: None }
    });
    html! {
        (table(&[&["Line"], RECORD_HEADINGS].concat(), rows))
        @if content.lines.len() > LINES_SHOWN { p.quiet { "These are the first " (LINES_SHOWN) " of " (content.lines.len()) " lines." } }
    }
}

fn substance(record: &FlatRecord) -> impl PartialEq {
    let FlatRecord { kind, item, location, to_location, occurred_at, quantity, unit_cost, cost, .. } = record;
    (kind, item, location, to_location, occurred_at, quantity, unit_cost, cost)
}

pub const RECORD_HEADINGS: &[&str] = &["Type", "Key", "Date", "Quantity", "Unit cost", "Total cost"];

pub fn record_cells(visit: &Visit, record: &FlatRecord) -> Vec<Cell> {
    let mut cells = vec![text(label(record.kind)), text(place(visit, record)), text(date(visit, record))];
    let figures = [record.quantity, record.unit_cost, record.cost];
    cells.extend(figures.map(|amount| figure(amount.map(|amount| amount.to_string()).unwrap_or_default())));
    cells
}

fn key_of(record: &FlatRecord) -> Option<Key> {
    Some(Key { item: record.item.clone()?, location: record.location.clone()? })
}

fn place(visit: &Visit, record: &FlatRecord) -> Markup {
    let Some(key) = key_of(record) else { return html! {} };
    html! {
        a href=(links::of_key(visit, "/key", &key, &[])) { bdi { (key.item) } } " "
        small { bdi { (key.location) } @if let Some(to) = &record.to_location { " → " bdi { (to) } } }
    }
}

fn date(visit: &Visit, record: &FlatRecord) -> Markup {
    let Some((key, day)) = key_of(record).zip(record.day) else { return html! {} };
    html! { a href=(links::of_key(visit, "/day", &key, &[("day", &day.to_string())])) { (occurred(record.occurred_at, &visit.zone)) } }
}

fn revisions(visit: &Visit, history: &History) -> Markup {
    let rows = history.contents.iter().rev().map(|content| {
        let said = html! {
            @match (history.kind, content.lines.as_slice()) {
                (_, []) => "Cancelled",
                (Kind::Movement, [record, ..]) => (in_a_line(visit, record)),
                (Kind::Document, all) => details {
                    summary { (count(all.len(), "line")) }
                    ul.choices { @for line in all.iter().take(LINES_SHOWN) { li { (in_a_line(visit, line)) } } }
                },
            }
            @if let Some(note) = &content.header.note { small { bdi.remark { (note) } } }
        };
        [
            text(html! { span.day { (content.header.revision) } }),
            text(said),
            text(provenance(&content.receipt, &visit.zone)),
        ]
    });
    html! {
        section #revisions .card {
            h2 { "Revisions" }
            (table(&["Revision", "Content", "Sent"], rows))
            @if history.has_earlier { p.quiet { "These are the last " (history.contents.len()) "." } }
        }
    }
}

/// Such as `Receipt of 50 BOLT at main, 2026-01-03`.
pub fn in_a_line(visit: &Visit, record: &FlatRecord) -> Markup {
    html! {
        (label(record.kind))
        @if let Some((key, quantity)) = key_of(record).zip(record.quantity) {
            " of " b.day { (quantity) } " " bdi { (key.item) } " at " bdi { (key.location) }
            @if let Some(to) = &record.to_location { " to " bdi { (to) } }
            ", " (occurred(record.occurred_at, &visit.zone))
            @if let Some(unit_cost) = record.unit_cost { ", at " span.day { (unit_cost) } " each" }
            @if let Some(cost) = record.cost { ", for " span.day { (cost) } " in all" }
        }
    }
}
