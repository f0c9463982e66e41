//! The front page: what needs attention, and the keys.

use axum::http::Uri;
use futures_util::TryStreamExt;
use maud::{Markup, html};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Paging, Query};
use refold_protocol::{Day, FactKind, Key, Status};
use serde::Deserialize;

use super::document::{Page, Refusal};
use super::frame::{self, key_cells, number};
use super::visit::Visit;
use crate::gate::NO_DAY;
use crate::store::facts::Scope;
use crate::store::lists::{self, Cursor, Listed, Selection, StockRow, StockSelection};
use crate::store::overview::{self, Counts, RecentAlert};

const KEYS_ON_A_PAGE: i64 = 50;
const IN_A_CARD: i64 = 6;

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    q: String,
    show: Option<Only>,
    cursor: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Only {
    Shortages,
    Blocked,
}

pub async fn page(mut visit: Visit, uri: Uri) -> Result<Page, Refusal> {
    let choice: Choice = Query::of(&uri)?;
    let title = visit.name.to_string();
    let Some(scope) = visit.ledger.as_ref().map(|ledger| ledger.served()) else {
        return match visit.name == Default::default() {
            true => Ok(frame::page(&title, &visit, empty(&visit))),
            false => {
                Err(Problem::not_found("ledger_not_found", format!("The view has not met a ledger {title}.")).into())
            }
        };
    };
    let counts = overview::counts(&mut visit.db, scope).await?;
    if counts.keys == 0 {
        return Ok(frame::page(&title, &visit, empty(&visit)));
    }

    let shortages = stock(&mut visit, scope, Some(Only::Shortages), "", None, IN_A_CARD).await?;
    let blocked = overview::blocked(&mut visit.db, scope, None, IN_A_CARD).await?;
    let alerts = overview::recent_alerts(&mut visit.db, scope, 8).await?;
    let paging = Paging { limit: Some(KEYS_ON_A_PAGE), cursor: choice.cursor.clone() };
    let mut keys = stock(&mut visit, scope, choice.show, &choice.q, paging.after()?, paging.fetch()?).await?;
    let next = paging.cut(&mut keys, |row| (row.key.item.clone(), row.key.location.clone(), NO_DAY));

    let content = html! {
        h1 { "Ledger " (title) }
        div #attention .columns data-live { (attention(&visit, &counts, &shortages, &blocked, &alerts)) }
        (key_list(&visit, &choice, &counts, &keys, next.as_deref()))
    };
    Ok(frame::page(&title, &visit, content))
}

/// The latest stock of the keys that match a search, or of those that need attention.
async fn stock(
    visit: &mut Visit,
    scope: Scope,
    only: Option<Only>,
    search: &str,
    after: Option<Cursor>,
    limit: i64,
) -> sqlx::Result<Vec<StockRow>> {
    let search = Some(search.trim().replace('\0', "")).filter(|search| !search.is_empty() && only.is_none());
    let latest = StockSelection { on: Day::LAST, low: None, negative: None, search };
    let page = Selection { after, limit: Some(limit), ..Selection::default() };
    let listed = match only {
        None => return lists::stock(&mut visit.db, scope, &latest, &page).try_collect().await,
        Some(Only::Shortages) => lists::facts(&mut visit.db, scope, FactKind::Shortage, &page).try_collect().await?,
        Some(Only::Blocked) => overview::blocked(&mut visit.db, scope, page.after.as_ref(), limit).await?,
    };
    let mut rows = Vec::new();
    for Listed { key: Key { item, location }, .. } in listed {
        let one = Selection { key: KeyFilter { item: Some(item), location: Some(location) }, ..Selection::default() };
        rows.extend(lists::stock(&mut visit.db, scope, &latest, &one).try_collect::<Vec<_>>().await?);
    }
    Ok(rows)
}

fn empty(visit: &Visit) -> Markup {
    let record =
        r#"{"id":"R1","type":"receipt","item":"NUT","location":"main","occurred_at":"2026-01-01","quantity":100}"#;
    html! {
        h1 { "Ledger " (visit.name) }
        section #empty .card data-live {
            h2 { "Nothing here yet" }
            p { "Send a first movement, and it appears on this page." }
            pre tabindex="0" { code {
                "curl " (visit.ingest_url) "/v1/ledgers/" (visit.name) "/movements \\\n"
                "  -H 'Content-Type: application/json' \\\n"
                @if visit.signed_in { "  -H \"Authorization: Bearer $REFOLD_TOKEN\" \\\n" }
                "  -d '" (record) "'"
            } }
            p.quiet {
                code { "refold import FILE" } " takes a spreadsheet, and "
                code { "refold up --demo" } " fills a ledger to look around in."
            }
        }
    }
}

fn attention(
    visit: &Visit,
    counts: &Counts,
    shortages: &[StockRow],
    blocked: &[Listed],
    alerts: &[RecentAlert],
) -> Markup {
    let see_all = |count: i64, show| {
        let url = visit.link("/", &[("show", show)]) + "#keys";
        html! { @if count > IN_A_CARD { p.more { a href=(url) { "See all " (count) } } } }
    };
    html! {
        div.stack {
            section.card {
                h2 { "Shortages " span.count.warn[counts.shortages > 0] { (counts.shortages) } }
                @if shortages.is_empty() { p.quiet { "No key is below its threshold." } }
                @else { (stock_table(visit, shortages, false)) }
                (see_all(counts.shortages, "shortages"))
            }
            section.card {
                h2 { "Blocked keys " span.count.bad[counts.blocked > 0] { (counts.blocked) } }
                @if blocked.is_empty() { p.quiet { "No conflicts." } } @else { (blocked_table(visit, blocked)) }
                (see_all(counts.blocked, "blocked"))
            }
        }
        section.card {
            h2 { "Recent alerts" }
            @if alerts.is_empty() { p.quiet { "No key has fallen below its threshold." } }
            @else { (alert_table(visit, alerts)) }
        }
    }
}

fn blocked_table(visit: &Visit, blocked: &[Listed]) -> Markup {
    html! {
        table {
            thead { tr { th { "Item" } th { "Location" } th { "Frozen by a conflict on" } } }
            tbody { @for Listed { key, fact, .. } in blocked { tr {
                (key_cells(visit, key))
                td { @if let Some(state) = &fact.content.state { (frame::conflicts(state)) } }
            } } }
        }
    }
}

fn alert_table(visit: &Visit, alerts: &[RecentAlert]) -> Markup {
    html! {
        table {
            thead { tr { th { "Item" } th { "Location" } th { "Day" } th.number.wide { "Close" } th.wide { "Alert" } } }
            tbody { @for RecentAlert { key, day, withdrawn, close } in alerts { tr {
                (key_cells(visit, key))
                @if *withdrawn {
                    td.day { s { (day) } span.slim { "withdrawn" } }
                    td.number.wide { s { (number(*close)) } }
                    td.wide { span.tag { "withdrawn" } }
                } @else {
                    td.day { (day) }
                    td.number.wide { (number(*close)) }
                    td.wide { span.tag.warn { "raised" } }
                }
            } } }
        }
    }
}

fn key_list(visit: &Visit, choice: &Choice, counts: &Counts, keys: &[StockRow], next: Option<&str>) -> Markup {
    let (heading, show, total) = match choice.show {
        None => ("Keys", "", counts.keys),
        Some(Only::Shortages) => ("Keys with a shortage", "shortages", counts.shortages),
        Some(Only::Blocked) => ("Blocked keys", "blocked", counts.blocked),
    };
    let page = |cursor| visit.link("/", &[("q", &choice.q), ("show", show), ("cursor", cursor)]) + "#keys";
    html! {
        section #keys .card {
            div.bar {
                h2 #total data-live { (heading) " " span.count { (total) } }
                form.search action="/#keys" role="search" {
                    input type="hidden" name="ledger" value=(visit.name);
                    input type="search" name="q" value=(choice.q) placeholder="Item or location"
                        aria-label="Search by item or location";
                    button { "Search" }
                }
            }
            div #key-rows data-live {
                @if keys.is_empty() { p.quiet { "No key matches." } } @else { (stock_table(visit, keys, true)) }
                p.more {
                    @if choice.show.is_some() || !choice.q.is_empty() {
                        a href={ (visit.link("/", &[])) "#keys" } { "All keys" }
                    }
                    @if choice.cursor.is_some() { a href=(page("")) { "First page" } }
                    @if let Some(next) = next { a href=(page(next)) rel="next" { "Next page" } }
                }
            }
        }
    }
}

fn stock_table(visit: &Visit, rows: &[StockRow], with_state: bool) -> Markup {
    html! {
        table {
            thead { tr {
                th { "Item" }
                th { "Location" }
                th.number { "Last close" }
                th.number.wide[with_state] { "Threshold" }
                @if with_state { th { "State" } }
            } }
            tbody { @for StockRow { key, close, threshold, low, status } in rows {
                @let is_frozen = *status == Status::Blocked;
                tr {
                    (key_cells(visit, key))
                    td.number { @if is_frozen && !with_state { span.tag.bad { "frozen" } " " } (close) }
                    td.number.wide[with_state] { (number(*threshold)) }
                    @if with_state { td {
                        @if is_frozen { span.tag.bad { "frozen" } }
                        @else if *low == Some(true) { span.tag.warn { "short" } }
                        @else { span.quiet { "ok" } }
                    } }
                }
            } }
        }
    }
}
