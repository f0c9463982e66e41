//! What every page about a ledger has around it.

use axum::response::{Html, IntoResponse, Redirect, Response};
use maud::{Markup, html};
use refold_platform::tokens::Role;
use refold_protocol::words;
use serde::Deserialize;

use super::links;
use super::shell::{Header, Page, document};
use super::visit::Visit;

words! {
    /// What a form has just done. The page that follows says so.
    pub enum Done {
        Stored = "stored",
        Cancelled = "cancelled",
        Threshold = "threshold",
        Locked = "locked",
        Reverted = "reverted",
        Dismissed = "dismissed",
        Retried = "retried",
        Steered = "steered",
    }
}

impl Done {
    fn message(self) -> &'static str {
        match self {
            Self::Stored => "Stored.",
            Self::Cancelled => "Cancelled.",
            Self::Threshold => "The threshold is set.",
            Self::Locked => "The month is locked.",
            Self::Reverted => "The changeset is reverted.",
            Self::Dismissed => "Dismissed.",
            Self::Retried => "The rerun is queued again.",
            Self::Steered => "The subscription is changed.",
        }
    }

    /// A redirect, so that reloading the next page sends nothing again.
    pub fn go_to(self, address: &str) -> Response {
        Redirect::to(&format!("{address}&done={self}")).into_response()
    }
}

#[derive(Deserialize)]
struct Notice {
    done: Done,
}

/// The script keeps each part that has `data-live` up to date.
pub fn page(title: &str, visit: &Visit, content: Markup) -> Page {
    let header = Header {
        home_url: &links::to(visit, "/", &[]),
        beside: ledger_name(visit),
        below: navigation(visit),
        can_sign_out: visit.caller.name().is_some(),
    };
    let content = html! {
        div.pinned {
            p #offline .banner.bad role="alert" hidden {
                b { "The dashboard is not answering. " } "These figures may be old."
            }
            (warnings(visit))
        }
        (position(visit))
        @if let Ok(Notice { done }) = visit.query() { p #done .banner.good role="status" { (done.message()) } }
        (content)
    };
    document(title, header, content)
}

/// What the script asks for every second.
pub async fn pulse(visit: Visit) -> Page {
    Html(html! { (warnings(&visit)) (position(&visit)) }.into_string())
}

fn warnings(visit: &Visit) -> Markup {
    html! { div #warnings role="alert" { (visit.status.warnings(visit.progress.as_ref())) } }
}

fn position(visit: &Visit) -> Markup {
    let progress = visit.progress.as_ref();
    html! {
        p #position data-pulse=(visit.status.pulse(progress)) data-url=(links::to(visit, "/pulse", &[])) {
            (visit.status.line(progress))
        }
    }
}

fn ledger_name(visit: &Visit) -> Markup {
    html! {
        @if visit.caller.ledger().is_some() { span.ledger { (visit.ledger) } }
        @else { a.ledger href="/ledgers" title="Choose another ledger" { (visit.ledger) " ▾" } }
    }
}

fn navigation(visit: &Visit) -> Markup {
    let sections = [
        ("/", "Stock"),
        ("/find", "Find"),
        ("/attention", "Attention"),
        ("/month", "Month end"),
        ("/changesets", "Changesets"),
    ];
    html! {
        @if visit.ingest.is_some() {
            nav.sections aria-label="Sections" {
                @for (path, name) in sections {
                    a href=(links::to(visit, path, &[])) aria-current=[(visit.address.path() == path).then_some("page")] {
                        (name)
                    }
                }
                @if visit.may(Role::Write) { a.add href=(links::to(visit, "/movement/edit", &[])) { "+ Enter" } }
            }
        }
    }
}

/// Says why a page lacks what ingest would have added.
pub fn lacking(visit: &Visit, what: &str) -> Markup {
    html! {
        p.quiet {
            (what) " come from ingest, "
            @if visit.ingest.is_some() { "which has not given them." }
            @else { "and the consumer was started without " code { "--ingest-url" } "." }
        }
    }
}
