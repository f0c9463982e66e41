//! What every page has around it, and the small pieces that pages share.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use refold_platform::Problem;
use refold_protocol::{Instant, Key, Name, Quantity};

use super::visit::Visit;
use crate::gate::Fact;

pub type Page = Html<String>;

/// A page that says why there is no other.
pub struct Refusal(pub StatusCode, pub Page);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        let title = problem.status.canonical_reason().unwrap_or("Error");
        let card = html! {
            div.card.narrow { h1 { (title) } p { (problem.detail) } p { a href="/" { "To the front page" } } }
        };
        Self(problem.status, bare(title, card))
    }
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        Problem::from(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

fn document(title: &str, visit: Option<&Visit>, content: Markup) -> Page {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Refold" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/dashboard.css";
                script type="module" src="/assets/dashboard.js" {}
            }
            body data-pulse=[visit.map(Visit::pulse)] data-pulse-url=[visit.map(|visit| visit.link("/pulse", &[]))] {
                a.skip href="#main" { "Skip to the content" }
                header {
                    a.brand href=(visit.map_or("/".into(), |visit| visit.link("/", &[]))) {
                        img src="/assets/icon.svg" alt=""; "Refold"
                    }
                    @if let Some(visit) = visit { (navigation(visit)) }
                }
                main #main { (content) }
            }
        }
    };
    Html(page.into_string())
}

pub fn bare(title: &str, content: Markup) -> Page {
    document(title, None, content)
}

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
    document(title, Some(visit), content)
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

pub fn ids(ids: &[Name]) -> Markup {
    html! {
        @for (place, id) in ids.iter().take(20).enumerate() { @if place > 0 { ", " } code { bdi { (id) } } }
        @if ids.len() > 20 { " and " (ids.len() - 20) " more" }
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
