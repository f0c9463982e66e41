//! A key's page: its daily closes, its alerts and its last correction.

use std::collections::BTreeMap;

use axum::http::Uri;
use futures_util::TryStreamExt;
use itertools::Itertools;
use maud::{Markup, html};
use refold_platform::Problem;
use refold_platform::http::{KeyFilter, Query};
use refold_protocol::{Day, FactKind, Figures, Key, KeyState, Quantity};
use serde::Deserialize;

use super::chart::chart;
use super::correction::{self, Correction};
use super::frame::{self, Page, Refusal, key_url, number};
use super::visit::Visit;
use crate::gate::Fact;
use crate::store::lists::{self, Selection};

const ROWS_ON_A_PAGE: usize = 60;

#[derive(Deserialize)]
struct Choice {
    /// The chart shows this many of the last days, or all.
    days: Option<u16>,
    /// The table starts before this day.
    before: Option<Day>,
}

/// A key's facts, tombstones too.
pub struct History {
    pub state: KeyState,
    pub balances: BTreeMap<Day, Fact>,
    pub alerts: BTreeMap<Day, Fact>,
    pub recoveries: BTreeMap<Day, Fact>,
}

impl History {
    async fn load(visit: &mut Visit, key: &Key) -> Result<Self, Problem> {
        let unknown = || Problem::not_found("key_not_found", format!("The view has no key {key}."));
        let place = visit.ledger.as_ref().ok_or_else(unknown)?.served();
        let filter = KeyFilter { item: Some(key.item.clone()), location: Some(key.location.clone()) };
        let selection = Selection { key: filter, withdrawn_too: true, ..Selection::default() };
        let mut of_kind = Vec::new();
        for kind in [FactKind::Key, FactKind::Balance, FactKind::Alert, FactKind::Recovery] {
            let facts = lists::facts(&mut visit.db, place, kind, &selection).map_ok(|listed| (listed.day, listed.fact));
            of_kind.push(facts.try_collect::<BTreeMap<_, _>>().await?);
        }
        let (mut states, balances, alerts, recoveries) = of_kind.into_iter().next_tuple().ok_or_else(unknown)?;
        let state = states.pop_first().and_then(|(_, fact)| fact.content.state).ok_or_else(unknown)?;
        Ok(Self { state: *state.0, balances, alerts, recoveries })
    }

    /// Every day on which there is, or was, something to show.
    pub fn days(&self) -> Vec<Day> {
        self.balances.keys().merge(self.alerts.keys()).merge(self.recoveries.keys()).dedup().copied().collect()
    }

    pub fn close_on(&self, day: Day) -> Quantity {
        self.balances
            .range(..=day)
            .rev()
            .find_map(|(_, fact)| fact.content.close)
            .unwrap_or(self.state.settings.opening)
    }
}

pub async fn page(mut visit: Visit, uri: Uri) -> Result<Page, Refusal> {
    let (key, choice): (Key, Choice) = (Query::of(&uri)?, Query::of(&uri)?);
    let history = History::load(&mut visit, &key).await?;
    let (days, correction) = (history.days(), correction::last(&history.balances));
    let content = html! {
        p.crumb { a href=(visit.link("/", &[])) { "← Ledger " (visit.name) } }
        div #key data-live {
            (summary(&key, &history))
            @if let (Some(&first), Some(&last)) = (days.first(), days.last()) {
                @let from = choice.days.map_or(first, |days| first.max(last.plus(-i32::from(days))));
                section.card {
                    div.bar {
                        h2 { @if history.state.is_blocked() { "Daily closes, frozen" } @else { "Daily closes" } }
                        (ranges(&visit, &key, choice.days, last.number() - first.number()))
                    }
                    @if let Some(correction) = &correction { (describe(correction)) }
                    (chart(&history, correction.as_ref(), from, last))
                }
                section #days .card {
                    h2 { "Day by day" }
                    (table(&visit, &key, &history, correction.as_ref(), &choice))
                }
            } @else {
                section.card { p.quiet { "This key has no daily closes yet. Its stock is its opening stock." } }
            }
        }
    };
    Ok(frame::page(&key.to_string(), &visit, content))
}

fn summary(key: &Key, history: &History) -> Markup {
    let KeyState { settings, conflicts, .. } = &history.state;
    let last = Figures { close: history.close_on(Day::LAST), threshold: settings.threshold_on(Day::LAST) };
    let is_frozen = history.state.is_blocked();
    html! {
        h1 {
            bdi { (key.item) } span.quiet { " at " bdi { (key.location) } } " "
            @if is_frozen { span.tag.bad { "frozen" } } @else if last.is_low() { span.tag.warn { "short" } }
        }
        @if is_frozen {
            p.banner.bad {
                b { "This key is blocked, and its figures are frozen as they stood before the conflict. " }
                "One revision arrived with different contents for " (frame::ids(conflicts)) ". "
                "Send a higher revision to end it."
            }
        }
        dl.figures {
            div { dt { @if is_frozen { "Frozen close" } @else { "Last close" } } dd { (last.close) } }
            div { dt { "Threshold" } dd { (number(last.threshold)) } }
            div { dt { "Opening" } dd { (settings.opening) } }
            div { dt { "Alerts" } dd { (history.alerts.values().filter(|alert| !alert.content.withdrawn).count()) } }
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

fn table(visit: &Visit, key: &Key, history: &History, correction: Option<&Correction>, choice: &Choice) -> Markup {
    let days =
        history.days().into_iter().rev().filter(|day| choice.before.is_none_or(|before| *day < before)).collect_vec();
    let range = choice.days.map(|days| days.to_string()).unwrap_or_default();
    let page = |before: &str| key_url(visit, key, &[("days", &range), ("before", before)]) + "#days";
    html! {
        table {
            thead { tr {
                th { "Day" }
                th.number { "Close" }
                @if correction.is_some() { th.number { "Before" } }
                th.number.wide { "Threshold" }
                th { "Notes" }
            } }
            tbody { @for &day in days.iter().take(ROWS_ON_A_PAGE) { (row(history, correction, day)) } }
        }
        p.more {
            @if choice.before.is_some() { a href=(page("")) { "Newest days" } }
            @if days.len() > ROWS_ON_A_PAGE {
                a href=(page(&days[ROWS_ON_A_PAGE - 1].to_string())) rel="next" { "Older days" }
            }
        }
    }
}

fn row(history: &History, correction: Option<&Correction>, day: Day) -> Markup {
    let close = history.balances.get(&day).and_then(|fact| fact.content.close);
    let before = correction.and_then(|correction| correction.before.get(&day)).filter(|before| Some(**before) != close);
    html! {
        tr {
            th.day scope="row" { (day) }
            td.number {
                @if let Some(close) = close { (close) } @else { span.quiet { (history.close_on(day)) " carried" } }
            }
            @if correction.is_some() { td.number.quiet { @if let Some(before) = before { (before) } } }
            td.number.wide { (number(history.state.settings.threshold_on(day))) }
            td { (notes(history, day)) }
        }
    }
}

fn notes(history: &History, day: Day) -> Markup {
    let withdrawn = |facts: &BTreeMap<Day, Fact>| facts.get(&day).map(|fact| fact.content.withdrawn);
    html! {
        @match withdrawn(&history.alerts) {
            Some(false) => { span.tag.warn { "alert" } " " }
            Some(true) => { span.tag { s { "alert" } " withdrawn" } " " }
            None => {}
        }
        @if withdrawn(&history.recoveries) == Some(false) { span.tag.good { "recovery" } " " }
        @if withdrawn(&history.balances) == Some(true) { span.tag { s { "close" } " withdrawn" } }
    }
}
