//! Choosing a ledger, among thousands if need be.

use axum::extract::{Request, State};
use maud::html;
use refold_platform::http::Query;
use serde::Deserialize;

use crate::dashboard::refusal::Refusal;
use crate::dashboard::shell::{self, Page};
use crate::dashboard::visit::token_of;
use crate::state::Shared;
use crate::store::ledgers;

const ON_A_PAGE: usize = 100;

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    q: String,
    #[serde(default)]
    after: String,
}

pub async fn page(State(consumer): Shared, request: Request) -> Result<Page, Refusal> {
    let (parts, _) = request.into_parts();
    let caller = consumer.service.access.identify(token_of(&parts).as_ref())?;
    let Choice { q, after } = Query::of(&parts.uri)?;
    let search = q.trim().to_lowercase().replace('\0', "");
    let mut names = match caller.ledger() {
        Some(own) => vec![own.clone()],
        None => {
            let mut db = consumer.service.pool.acquire().await?;
            ledgers::names(&mut db, &search, &after.replace('\0', ""), ON_A_PAGE as i64 + 1).await?
        }
    };
    let has_more = names.len() > ON_A_PAGE;
    names.truncate(ON_A_PAGE);
    let content = html! {
        h1 { "Ledgers" }
        section.card {
            form.search role="search" {
                input type="search" name="q" value=(q) placeholder="Name" aria-label="Search by name";
                button { "Search" }
            }
            @if names.is_empty() { p.quiet { "No ledger matches." } }
            ul.names { @for name in &names { li { a href={ "/?ledger=" (name) } { (name) } } } }
            // Only what is part of a name can have found one, so it needs no escaping.
            @if let Some(last) = names.last().filter(|_| has_more) {
                p.more { a href={ "/ledgers?q=" (search) "&after=" (last) } rel="next" { "Next page" } }
            }
        }
    };
    Ok(shell::bare("Ledgers", caller.name().is_some(), content))
}
