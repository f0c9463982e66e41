//! A key's page: its daily closes, its alerts and its last correction.

use axum::http::Uri;
use itertools::Itertools;
use maud::{Markup, html};
use refold_platform::Problem;
use refold_platform::http::Query;
use refold_protocol::{Day, Figures, Key, Status};
use serde::Deserialize;

use super::chart::chart;
use super::correction::Correction;
use super::document::{Page, Refusal};
use super::frame::{self, key_url, number};
use super::key_view::KeyView;
use super::visit::Visit;
use crate::store::values::Worth;

const ROWS_ON_A_PAGE: usize = 60;

#[derive(Deserialize)]
struct Choice {
    /// The chart shows this many of the last days, or all.
    days: Option<u16>,
    /// The table starts before this day.
    before: Option<Day>,
}

pub async fn page(mut visit: Visit, uri: Uri) -> Result<Page, Refusal> {
    let key: Key = Query::of(&uri)?;
    let choice: Choice = Query::of(&uri)?;
    let unknown = || Problem::not_found("key_not_found", format!("The view has no key {key}."));
    let scope = visit.ledger.as_ref().ok_or_else(unknown)?.served();
    let view = KeyView::load(&mut visit.db, scope, &key).await?.ok_or_else(unknown)?;
    let content = html! {
        p.crumb { a href=(visit.link("/", &[])) { "← Ledger " (visit.name) } }
        div #key data-live {
            (summary(&key, &view))
            @if let (Some(&first), Some(&last)) = (view.days.first(), view.days.last()) {
                @let from = choice.days.map_or(first, |days| first.max(last.plus(-i32::from(days))));
                section.card {
                    div.bar {
                        h2 { @if view.state.is_blocked() { "Daily closes, frozen" } @else { "Daily closes" } }
                        (ranges(&visit, &key, choice.days, last.number() - first.number()))
                    }
                    @if let Some(correction) = &view.correction { (describe(correction)) }
                    (chart(&view, from, last))
                }
                section #days .card {
                    h2 { "Day by day" }
                    (table(&visit, &key, &view, &choice))
                }
            } @else {
                section.card { p.quiet { "This key has no daily closes yet. Its stock is its opening stock." } }
            }
        }
    };
    Ok(frame::page(&key.to_string(), &visit, content))
}

fn summary(key: &Key, view: &KeyView) -> Markup {
    let settings = &view.state.settings;
    let last = Figures { close: view.close_on(Day::LAST), threshold: settings.threshold_on(Day::LAST) };
    let is_frozen = view.state.is_blocked();
    html! {
        h1 {
            bdi { (key.item) } span.quiet { " at " bdi { (key.location) } } " "
            @if is_frozen { span.tag.bad { "frozen" } } @else if last.is_low() { span.tag.warn { "short" } }
        }
        @if is_frozen {
            p.banner.bad {
                b { "This key is blocked, and its figures are frozen as they stood before the conflict. " }
                "One revision arrived with different contents for " (frame::conflicts(&view.state)) ". "
                "Send a higher revision to end it."
            }
        }
        dl.figures {
            div { dt { @if is_frozen { "Frozen close" } @else { "Last close" } } dd { (last.close) } }
            div { dt { "Threshold" } dd { (number(last.threshold)) } }
            div { dt { "Opening" } dd { (settings.opening) } }
            div { dt { "Alerts" } dd { (view.timeline.alerts.len()) } }
        }
        @if let Some(worth) = &view.worth { (item_value(worth)) }
    }
}

fn item_value(worth: &Worth) -> Markup {
    html! {
        p #value .banner {
            b { "Item's value: " (worth.value) " " (worth.currency) }
            " for " (worth.quantity) " in all locations"
            @if let Some(unit_cost) = &worth.unit_cost { ", at " (unit_cost) " each" }
            ". "
            @if worth.status == Status::Blocked { span.tag.bad { "frozen" } }
        }
    }
}

fn ranges(visit: &Visit, key: &Key, chosen: Option<u16>, span_days: i32) -> Markup {
    let ranges = [(Some(31), "Month"), (Some(92), "Quarter"), (Some(366), "Year"), (None, "All")];
    let shorter = ranges.into_iter().filter(|(days, _)| days.is_none_or(|days| i32::from(days) < span_days));
    let url = |days: Option<u16>| key_url(visit, key, &[("days", &days.iter().join(""))]);
    html! {
        @if span_days > 31 {
            nav.ranges aria-label="Range of the chart" {
                @for (days, label) in shorter {
                    a href=(url(days)) aria-current=[(days == chosen).then_some("true")] { (label) }
                }
            }
        }
    }
}

fn describe(Correction { first: (day, fact), days_changed, .. }: &Correction) -> Markup {
    html! {
        p #correction .banner {
            b { "Last correction: " } (frame::cause(fact)) " changed "
            @if *days_changed == 1 { "the close of " } @else { (days_changed) " closes from " } span.day { (day) } ". "
            span.quiet { "Commit " (fact.version) ", " (frame::moment(fact.committed_at)) "." }
        }
    }
}

fn table(visit: &Visit, key: &Key, view: &KeyView, choice: &Choice) -> Markup {
    let days =
        view.days.iter().copied().rev().filter(|day| choice.before.is_none_or(|before| *day < before)).collect_vec();
    let range = choice.days.map(|days| days.to_string()).unwrap_or_default();
    let page = |before: &str| key_url(visit, key, &[("days", &range), ("before", before)]) + "#days";
    html! {
        table {
            thead { tr {
                th { "Day" }
                th.number { "Close" }
                @if view.correction.is_some() { th.number { "Before" } }
                th.number.wide { "Threshold" }
                th { "Notes" }
            } }
            tbody { @for &day in days.iter().take(ROWS_ON_A_PAGE) { (row(view, day)) } }
        }
        p.more {
            @if choice.before.is_some() { a href=(page("")) { "Newest days" } }
            @if days.len() > ROWS_ON_A_PAGE {
                a href=(page(&days[ROWS_ON_A_PAGE - 1].to_string())) rel="next" { "Older days" }
            }
        }
    }
}

fn row(view: &KeyView, day: Day) -> Markup {
    html! {
        tr {
            th.day scope="row" { (day) }
            td.number {
                @if let Some(close) = view.timeline.balances.on(day) { (close) }
                @else { span.quiet { (view.close_on(day)) " carried" } }
            }
            @if view.correction.is_some() {
                td.number.quiet { @if let Some(before) = view.corrected_close(day) { (before) } }
            }
            td.number.wide { (number(view.state.settings.threshold_on(day))) }
            td { (notes(view, day)) }
        }
    }
}

fn notes(view: &KeyView, day: Day) -> Markup {
    html! {
        @if view.timeline.alerts.on(day).is_some() { span.tag.warn { "alert" } " " }
        @if view.withdrawn.alerts.contains_key(&day) { span.tag { s { "alert" } " withdrawn" } " " }
        @if view.timeline.recoveries.on(day).is_some() { span.tag.good { "recovery" } " " }
        @if view.withdrawn.balances.contains(&day) { span.tag { s { "close" } " withdrawn" } }
    }
}
