//! What every page about a ledger has around it, and the small pieces that pages share.

use maud::{Markup, html};
use refold_protocol::{Instant, Key, KeyState, Quantity};

use super::document::{LedgerParts, Page, document};
use super::visit::Visit;
use crate::gate::Fact;

const CONFLICTS_SHOWN: usize = 20;

/// `data-live` marks what the script swaps when the view moves.
pub fn page(title: &str, visit: &Visit, content: Markup) -> Page {
    let progress = visit.ledger.as_ref().map(|ledger| &ledger.progress);
    let position = progress.map(|progress| progress.served());
    let content = html! {
        div #fault data-live {
            @if let Some(fault) = position.as_ref().and_then(|position| position.fault.as_ref()) {
                p.banner.bad role="alert" { b { "The view has a fault, so these figures may be wrong: " } (fault) "." }
            }
        }
        p #position data-live {
            @if let Some(position) = &position {
                span.dot.settled[position.settled] {}
                @if position.settled { "Settled at commit " } @else { "Catching up, within commit " } (position.commit)
                " · sequence " (position.sequence) " · epoch " (position.epoch)
                @if progress.is_some_and(|progress| progress.is_building()) { " · a new epoch is being built" }
            }
            span #offline hidden { " · Cannot reach the view; these figures may be old." }
        }
        (content)
    };
    let parts = LedgerParts {
        home_url: visit.link("/", &[]),
        pulse: visit.pulse(),
        pulse_url: visit.link("/pulse", &[]),
        navigation: navigation(visit),
    };
    document(title, Some(&parts), content)
}

fn navigation(visit: &Visit) -> Markup {
    html! {
        nav #ledgers data-live aria-label="Ledgers" {
            @for name in &visit.ledgers {
                a href={ "/?ledger=" (name) } aria-current=[(*name == visit.name).then_some("true")] { (name) }
            }
        }
        a.aside href="/docs" { "API" }
        @if visit.signed_in { form method="post" action="/sign-out" { button.aside { "Sign out" } } }
    }
}

pub fn key_url(visit: &Visit, key: &Key, more: &[(&str, &str)]) -> String {
    visit.link("/key", &[&[("item", key.item.as_str()), ("location", key.location.as_str())], more].concat())
}

/// A table's first two cells. Names may be in any script, so each is kept from turning its neighbours around.
pub fn key_cells(visit: &Visit, key: &Key) -> Markup {
    html! { th scope="row" { a href=(key_url(visit, key, &[])) { bdi { (key.item) } } } td { bdi { (key.location) } } }
}

/// The ids that block a key.
pub fn conflicts(state: &KeyState) -> Markup {
    let shown = state.conflicts.iter().take(CONFLICTS_SHOWN);
    let more = state.conflict_count - shown.len() as u64;
    html! {
        @for (index, id) in shown.enumerate() { @if index > 0 { ", " } code { bdi { (id) } } }
        @if more > 0 { " and " (more) " more" }
    }
}

pub fn cause(fact: &Fact) -> Markup {
    html! {
        @match (&fact.cause_id, fact.cause_revision) {
            (Some(id), Some(revision)) => { "movement " code { bdi { (id) } } ", revision " (revision) }
            (Some(id), None) => { (fact.cause) " " (id) }
            _ => "a change of settings",
        }
    }
}

pub fn number(quantity: Option<Quantity>) -> String {
    quantity.map_or("–".into(), |quantity| quantity.to_string())
}

/// To the minute.
pub fn moment(instant: Instant) -> String {
    instant.timestamp().strftime("%Y-%m-%d %H:%M UTC").to_string()
}
