//! The HTML document around any page, and the page that says why there is no other.

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use refold_platform::Problem;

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
        let Self(status, page) = self;
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, page).into_response()
    }
}

/// What a page about a ledger has that a bare one lacks.
pub struct LedgerParts {
    pub home_url: String,
    /// The script asks `pulse_url` whether this has changed.
    pub pulse: String,
    pub pulse_url: String,
    pub navigation: Markup,
}

pub fn document(title: &str, ledger: Option<&LedgerParts>, content: Markup) -> Page {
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
            body data-pulse=[ledger.map(|parts| &parts.pulse)] data-pulse-url=[ledger.map(|parts| &parts.pulse_url)] {
                a.skip href="#main" { "Skip to the content" }
                header {
                    a.brand href=(ledger.map_or("/", |parts| &parts.home_url)) {
                        img src="/assets/icon.svg" alt=""; "Refold"
                    }
                    @if let Some(parts) = ledger { (parts.navigation) }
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
