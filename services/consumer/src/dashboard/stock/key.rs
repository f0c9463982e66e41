//! A key's page: its stock today, its daily closes, its alerts and its corrections.

use itertools::Itertools;
use maud::{Markup, html};
use refold_platform::tokens::Role;
use refold_protocol::{Day, Figures, Key, KeyState, Status};
use serde::Deserialize;

use super::chart::chart;
use super::correction::{self, Chosen, Corrections};
use super::key_view::KeyView;
use crate::dashboard::refusal::Refusal;
use crate::dashboard::shell::Page;
use crate::dashboard::show::{or_dash, tile};
use crate::dashboard::table::{Row, figure, table, text};
use crate::dashboard::visit::Visit;
use crate::dashboard::{frame, links};
use crate::store::values::Worth;

const ROWS_ON_A_PAGE: usize = 60;
const CONFLICTS_SHOWN: usize = 20;

#[derive(Deserialize)]
struct Choice {
    /// The chart shows this many days up to the last that has come, or all.
    days: Option<u16>,
    /// The table starts before this day.
    before: Option<Day>,
    /// The query of the list that led here.
    list: Option<String>,
}

pub async fn page(visit: Visit) -> Result<Page, Refusal> {
    let key: Key = visit.query()?;
    let choice: Choice = visit.query()?;
    let of_corrections: correction::Choice = visit.query()?;
    let view = KeyView::of(&visit, &key).await?;
    let corrections = match visit.ingest_if_up() {
        Some(ingest) => Corrections::load(ingest, &key, view.state.settings.opening, &of_corrections).await.ok(),
        None => None,
    };
    let chosen = corrections.as_ref().and_then(|corrections| corrections.chosen.as_ref());
    let valued_item = view.worth.as_ref().map(|worth| &worth.item);

    let list = choice.list.as_ref().map_or(String::new(), |choices| format!("&{choices}#keys"));
    let content = html! {
        p.crumb { a href={ (links::to(&visit, "/", &[])) (list) } { "← Stock" } }
        div #key data-live { (summary(&visit, &key, &view)) }
        (actions(&visit, &key))
        div #closes data-live {
            @if let (Some(&first), Some(&last)) = (view.days.first(), view.days.last()) {
                @let last_come = view.days.range(..=visit.today()).next_back().copied().unwrap_or(last);
                @let days = choice.days.map_or(first..=last, |days| first.max(last_come.plus(-i32::from(days)))..=last_come);
                section.card {
                    div.bar {
                        h2 { @if view.state.is_blocked() { "Daily closes, frozen" } @else { "Daily closes" } }
                        (ranges(&visit, choice.days, last.number() - first.number()))
                    }
                    @match &corrections {
                        Some(corrections) => (corrections.markup(&visit, &of_corrections, valued_item)),
                        None => (frame::lacking(&visit, "Corrections and earlier closes")),
                    }
                    (chart(&view, chosen, days, visit.today()))
                }
                section #days .card { h2 { "Day by day" } (day_table(&visit, &key, &view, chosen, choice.before)) }
            } @else {
                section.card { p.quiet { "This key has no daily closes yet. Its stock is its opening stock." } }
            }
        }
    };
    Ok(frame::page(&key.to_string(), &visit, content))
}

/// `None` for a key with nothing wrong.
pub fn state_tag(state: &KeyState, figures: Figures) -> Option<Markup> {
    match state.is_blocked() {
        true => Some(html! { span.tag.bad { "frozen" } }),
        false => figures.is_low().then(|| html! { span.tag.warn { "short" } }),
    }
}

/// The ids that block a key.
pub fn conflicts(visit: &Visit, state: &KeyState) -> Markup {
    let shown = state.conflicts.iter().take(CONFLICTS_SHOWN);
    let more = state.conflict_count - shown.len() as u64;
    html! {
        @for (index, id) in shown.enumerate() { @if index > 0 { ", " } (links::movement(visit, id)) }
        @if more > 0 { " and " (more) " more" }
    }
}

fn summary(visit: &Visit, key: &Key, view: &KeyView) -> Markup {
    let today = view.figures_on(visit.today());
    let ahead = view.timeline.balances.within(visit.today().plus(1)..);
    html! {
        h1 { bdi { (key.item) } span.quiet { " at " bdi { (key.location) } } " " (state_tag(&view.state, today).unwrap_or_default()) }
        @if view.state.is_blocked() {
            p #frozen .banner.bad {
                b { "This key is blocked, and its figures are frozen as they stood before the conflict. " }
                "One revision arrived with different contents. Settle " (conflicts(visit, &view.state)) "."
            }
        }
        dl.figures data-key="figures" {
            (tile(if view.state.is_blocked() { "Frozen close" } else { "Stock today" }, today.close))
            (tile("Threshold", or_dash(today.threshold)))
            (tile("Opening", view.state.settings.opening))
            (tile("Alerts", view.timeline.alerts.len()))
        }
        @if let Some((day, close)) = ahead.last() {
            p #ahead .banner {
                b { "Ahead: " } "movements dated after today take the stock to " b { (close) }
                " by " (links::day(visit, key, *day)) "."
            }
        }
        @if let Some(worth) = &view.worth { (item_value(visit, worth)) }
    }
}

fn item_value(visit: &Visit, worth: &Worth) -> Markup {
    html! {
        p #value .banner {
            b { "Item's value: " (worth.value) " " (worth.currency) }
            " for " (worth.quantity) " in all locations"
            @if let Some(unit_cost) = &worth.unit_cost { ", at " (unit_cost) " each" }
            ". "
            @if worth.status == Status::Blocked { span.tag.bad { "frozen" } " " }
            a href=(links::to(visit, "/item", &[("item", worth.item.as_str())])) { "Value by day" }
        }
    }
}

fn actions(visit: &Visit, key: &Key) -> Markup {
    html! {
        div.bar {
            p.actions {
                @if visit.may(Role::Write) {
                    a.button href=(links::of_key(visit, "/movement/edit", key, &[])) { "Enter a movement" }
                    a.button.second href=(links::of_key(visit, "/threshold", key, &[])) { "Set threshold" }
                }
                @if visit.ingest.is_some() { a.button.second href=(links::of_key(visit, "/card", key, &[])) { "Stock card" } }
            }
            form.search action="/day" {
                (links::carried(visit, Some(key)))
                input type="date" name="day" value=(visit.today()) aria-label="Day";
                button.second { "Show day" }
            }
        }
    }
}

fn ranges(visit: &Visit, chosen: Option<u16>, span_days: i32) -> Markup {
    let ranges = [(Some(31), "Month"), (Some(92), "Quarter"), (Some(366), "Year"), (None, "All")];
    let shorter = ranges.into_iter().filter(|(days, _)| days.is_none_or(|days| i32::from(days) < span_days));
    html! {
        @if span_days > 31 {
            nav.tabs aria-label="Range of the chart" {
                @for (days, label) in shorter {
                    a href=(links::here(visit, &[("days", &days.iter().join(""))]))
                        aria-current=[(days == chosen).then_some("true")] { (label) }
                }
            }
        }
    }
}

fn day_table(visit: &Visit, key: &Key, view: &KeyView, chosen: Option<&Chosen>, before: Option<Day>) -> Markup {
    let days = view.days.iter().copied().rev().filter(|day| before.is_none_or(|before| *day < before)).collect_vec();
    let rows = days.iter().take(ROWS_ON_A_PAGE).map(|&day| {
        let Figures { close, threshold } = view.figures_on(day);
        let earlier = figure(chosen.and_then(|chosen| chosen.replaced_close(day)).iter().join(""));
        let cells = [
            text(links::day(visit, key, day)),
            figure(close),
            earlier,
            figure(or_dash(threshold)),
            text(notes(view, day, visit.today())),
        ];
        Row::known_as(day, cells)
    });
    let page = |before: &str| links::here(visit, &[("before", before)]) + "#days";
    html! {
        (table(&["Day", "Close", "Before", "Threshold", "Notes"], rows))
        p.more {
            @if before.is_some() { a href=(page("")) { "Newest days" } }
            @if days.len() > ROWS_ON_A_PAGE {
                a href=(page(&days[ROWS_ON_A_PAGE - 1].to_string())) rel="next" { "Older days" }
            }
        }
    }
}

pub fn notes(view: &KeyView, day: Day, today: Day) -> Markup {
    html! {
        @if day > today { span.tag { "ahead" } " " }
        @if view.timeline.balances.on(day).is_none() { span.tag { "carried" } " " }
        @if view.timeline.alerts.on(day).is_some() { span.tag.warn { "alert" } " " }
        @if view.withdrawn.alerts.contains_key(&day) { span.tag { s { "alert" } " withdrawn" } " " }
        @if view.timeline.recoveries.on(day).is_some() { span.tag.good { "recovery" } " " }
        @if view.withdrawn.balances.contains(&day) { span.tag { s { "close" } " withdrawn" } }
    }
}
