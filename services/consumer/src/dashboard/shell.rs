//! The HTML document around any page.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};

pub type Page = Html<String>;

pub struct Header<'a> {
    pub home_url: &'a str,
    /// What stands beside the name, and the row below it.
    pub beside: Markup,
    pub below: Markup,
    pub can_sign_out: bool,
}

pub fn document(title: &str, header: Header, content: Markup) -> Page {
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
            body {
                a.skip href="#main" { "Skip to the content" }
                header {
                    div.top {
                        a.brand href=(header.home_url) { img src="/assets/icon.svg" alt=""; "Refold" }
                        (header.beside)
                        div.asides {
                            a href="/docs" { "API" }
                            @if header.can_sign_out {
                                form method="post" action="/sign-out" { button.plain { "Sign out" } }
                            }
                        }
                    }
                    (header.below)
                }
                main #main { (content) }
            }
        }
    };
    Html(page.into_string())
}

/// A page that is about no ledger.
pub fn bare(title: &str, can_sign_out: bool, content: Markup) -> Page {
    document(title, Header { home_url: "/", beside: html! {}, below: html! {}, can_sign_out }, content)
}
