//! The front page: what needs attention, and each key's stock on a day.

use maud::{Markup, html};
use refold_platform::http::Paging;
use refold_platform::tokens::Role;
use refold_protocol::{Day, Key, Name};
use serde::Deserialize;

use super::key::{conflicts, state_tag};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::shell::Page;
use crate::dashboard::show::{count, or_dash};
use crate::dashboard::table::{Row, figure, table, table_or, text};
use crate::dashboard::visit::Visit;
use crate::dashboard::{frame, links};
use crate::store::overview::{self, Found, KeyRow, RecentAlert, Search, Showing};

const KEYS_ON_A_PAGE: i64 = 50;
const IN_A_CARD: i64 = 6;

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    q: String,
    show: Option<Showing>,
    /// Today unless given.
    on: Option<Day>,
    cursor: Option<String>,
}

pub async fn page(visit: Visit) -> Result<Page, Refusal> {
    let choice: Choice = visit.query()?;
    let title = visit.ledger.to_string();
    let Some((mut db, scope)) = visit.snapshot().await? else { return Ok(frame::page(&title, &visit, empty(&visit))) };

    let on = choice.on.unwrap_or(visit.today());
    let showing = choice.show.unwrap_or(Showing::All);
    let paging = Paging { limit: Some(KEYS_ON_A_PAGE), cursor: choice.cursor.clone() };
    let after: Option<Key> = paging.after()?;
    // As a name, it is composed in the way that stored names are. Other text is in none.
    let text = choice.q.parse::<Name>().ok();
    let mut keys = Found { rows: Vec::new(), total: 0 };
    if text.is_some() || choice.q.trim().is_empty() {
        let search = Search { on, showing, text: text.as_ref(), after: after.as_ref(), limit: paging.fetch()? };
        keys = overview::search(&mut db, scope, &search).await?;
    }
    if keys.total == 0 && choice.q.is_empty() && showing == Showing::All && after.is_none() {
        return Ok(frame::page(&title, &visit, empty(&visit)));
    }
    let next = paging.cut(&mut keys.rows, |row| row.key.clone());
    let first_few = |showing| Search { on, showing, text: None, after: None, limit: IN_A_CARD };
    let shortages = overview::search(&mut db, scope, &first_few(Showing::Shortages)).await?;
    let blocked = overview::search(&mut db, scope, &first_few(Showing::Blocked)).await?;
    let alerts = overview::recent_alerts(&mut db, scope, 8).await?;

    let content = html! {
        div.bar {
            h1 { "Stock " span.quiet { @if on == visit.today() { "today" } @else { "on " span.day { (on) } } } }
            (day_picker(&visit, &choice, on))
        }
        div #attention data-live {
            (troubles(&visit))
            div.columns {
                div.stack { (shortage_card(&visit, &shortages)) (blocked_card(&visit, &blocked)) }
                (alert_card(&visit, &alerts, shortages.total))
            }
        }
        (key_list(&visit, &choice, &keys, next.as_deref()))
    };
    Ok(frame::page(&title, &visit, content))
}

fn empty(visit: &Visit) -> Markup {
    let record =
        r#"{"id":"R1","type":"receipt","item":"NUT","location":"main","occurred_at":"2026-01-01","quantity":100}"#;
    html! {
        h1 { "Ledger " (visit.ledger) }
        section #empty .card data-live {
            h2 { "Nothing here yet" }
            @if visit.caller.require(Role::Write).is_err() {
                p { "Your token has the role " code { "read" } ", so it cannot send the first movement." }
                p.quiet { "That needs the role " code { "write" } ": " code { "refold token create NAME --role write" } }
            } @else {
                @if visit.may(Role::Write) {
                    p.actions { a.button href=(links::to(visit, "/movement/edit", &[])) { "Enter a first movement" } }
                }
                p { "A program sends one like this, and it appears on this page." }
                pre tabindex="0" { code {
                    "curl " (visit.public_ingest_url) "/v1/ledgers/" (visit.ledger) "/movements \\\n"
                    "  -H 'Content-Type: application/json' \\\n"
                    @if visit.caller.name().is_some() { "  -H \"Authorization: Bearer $REFOLD_TOKEN\" \\\n" }
                    "  -d '" (record) "'"
                } }
                p.quiet {
                    code { "refold import FILE" } " takes a spreadsheet, and "
                    code { "refold up --demo" } " fills a ledger to look around in."
                }
            }
        }
    }
}

fn day_picker(visit: &Visit, choice: &Choice, on: Day) -> Markup {
    html! {
        form.search {
            (links::carried(visit, None))
            input type="hidden" name="q" value=(choice.q);
            @if let Some(show) = choice.show { input type="hidden" name="show" value=(show); }
            input type="date" name="on" value=(on) aria-label="Day";
            button.second { "Show day" }
        }
    }
}

/// What only ingest knows of. Blocked keys are in the view, and have their own place on the page.
fn troubles(visit: &Visit) -> Markup {
    let counts = visit
        .status
        .ledger
        .iter()
        .flat_map(|it| [(it.quarantined, "quarantined record"), (it.dead_reruns, "dead rerun")]);
    let troubles: Vec<_> = counts.filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect();
    html! {
        @if !troubles.is_empty() {
            p.banner.warn data-key="troubles" {
                "Waiting for someone: " a href=(links::to(visit, "/attention", &[])) { (troubles.join(" and ")) } "."
            }
        }
    }
}

/// The key's page leads back to this list as it is.
fn key_link(visit: &Visit, key: &Key) -> Markup {
    let here = links::here(visit, &[]);
    links::key(visit, key, &[("list", here.split_once('&').map_or("", |(_, choices)| choices))])
}

fn see_all(visit: &Visit, found: &Found, showing: Showing) -> Markup {
    let address = links::here(visit, &[("show", showing.as_str()), ("q", ""), ("cursor", "")]);
    html! { @if found.total > IN_A_CARD { p.more { a href={ (address) "#keys" } { "See all " (found.total) } } } }
}

fn shortage_card(visit: &Visit, shortages: &Found) -> Markup {
    let rows = shortages.rows.iter().map(|KeyRow { key, figures, state, .. }| {
        let name = html! { @if state.is_blocked() { span.tag.bad { "frozen" } " " } (key_link(visit, key)) };
        Row::known_as(key, [text(name), figure(figures.close), figure(or_dash(figures.threshold))])
    });
    html! {
        section #shortages .card {
            h2 { "Shortages " span.count.warn[shortages.total > 0] { (shortages.total) } }
            (table_or("No key is below its threshold.", &["Key", "Stock", "Threshold"], rows))
            (see_all(visit, shortages, Showing::Shortages))
        }
    }
}

fn blocked_card(visit: &Visit, blocked: &Found) -> Markup {
    let rows = blocked.rows.iter();
    let rows =
        rows.map(|row| Row::known_as(&row.key, [text(key_link(visit, &row.key)), text(conflicts(visit, &row.state))]));
    html! {
        section #blocked .card {
            h2 { "Blocked keys " span.count.bad[blocked.total > 0] { (blocked.total) } }
            (table_or("No conflicts.", &["Key", "Frozen by a conflict on"], rows))
            (see_all(visit, blocked, Showing::Blocked))
        }
    }
}

fn alert_card(visit: &Visit, alerts: &[RecentAlert], shortages: i64) -> Markup {
    let rows = alerts.iter().map(|RecentAlert { key, day, withdrawn, close }| {
        let tag = html! { @if *withdrawn { span.tag { "withdrawn" } } @else { span.tag.warn { "raised" } } };
        let close = figure(or_dash(*close)).styled(|close| {
            if *withdrawn {
                html! { s { (close) } }
            } else {
                close
            }
        });
        let when = html! { (links::day(visit, key, *day)) " " (tag) };
        Row::known_as(format!("{key} {day}"), [text(key_link(visit, key)), text(when), close])
    });
    let nothing = match shortages {
        0 => "No key has fallen below its threshold.",
        _ => {
            "None. An alert marks the day on which a key falls below its threshold, and the short keys opened below it."
        }
    };
    html! { section #alerts .card { h2 { "Recent alerts" } (table_or(nothing, &["Key", "Day", "Close"], rows)) } }
}

fn key_list(visit: &Visit, choice: &Choice, keys: &Found, next: Option<&str>) -> Markup {
    let showing = choice.show.unwrap_or(Showing::All);
    let filters = [(Showing::All, "All"), (Showing::Shortages, "Short"), (Showing::Blocked, "Blocked")];
    let rows = keys.rows.iter().map(|KeyRow { key, state, figures, ahead }| {
        let ahead = html! { @if let Some((day, close)) = ahead { span.day { (close) } " " small { "by " span.day { (day) } } } };
        let threshold = figure(or_dash(figures.threshold));
        let state = state_tag(state, *figures).unwrap_or(html! { span.quiet { "ok" } });
        Row::known_as(key, [text(key_link(visit, key)), figure(figures.close), threshold, text(state), text(ahead)])
    });
    html! {
        section #keys .card {
            div.bar {
                h2 #total data-live {
                    @if choice.q.trim().is_empty() { "Keys " } @else { "Keys that match " } span.count { (keys.total) }
                }
                nav.tabs aria-label="Which keys" {
                    @for (filter, name) in filters {
                        a href={ (links::here(visit, &[("show", filter.as_str()), ("cursor", "")])) "#keys" }
                            aria-current=[(filter == showing).then_some("true")] { (name) }
                    }
                }
                form.search action="/#keys" role="search" {
                    (links::carried(visit, None))
                    @if let Some(show) = choice.show { input type="hidden" name="show" value=(show); }
                    @if let Some(on) = choice.on { input type="hidden" name="on" value=(on); }
                    input type="search" name="q" value=(choice.q) placeholder="Item or location"
                        aria-label="Search by item or location";
                    button.second { "Search" }
                }
            }
            div #key-rows data-live {
                @if keys.rows.is_empty() { p.quiet { "No key matches." } }
                @else { (table(&["Key", "Stock", "Threshold", "State", "Ahead"], rows)) }
                (links::pager(visit, "cursor", "keys", next))
            }
        }
    }
}
