//! One day of a key: its close, the movements that made it, and what it was before.

use maud::{Markup, html};
use refold_api::ingest::{ExplainedMovement, Explanation, Statement};
use refold_platform::tokens::Role;
use refold_protocol::{Day, Key};
use serde::Deserialize;

use super::key::{notes, state_tag};
use super::key_view::KeyView;
use crate::dashboard::refusal::Refusal;
use crate::dashboard::shell::Page;
use crate::dashboard::show::{label, moment, occurred, or_dash, signed, tile};
use crate::dashboard::table::{figure, table, table_or, text};
use crate::dashboard::visit::Visit;
use crate::dashboard::{frame, links};

const MOVEMENTS_SHOWN: usize = 200;
const STATEMENTS_SHOWN: usize = 50;
const CAUSES_SHOWN: usize = 10;

#[derive(Deserialize)]
struct Choice {
    day: Option<Day>,
}

pub async fn page(visit: Visit) -> Result<Page, Refusal> {
    let key: Key = visit.query()?;
    let day = visit.query::<Choice>()?.day.unwrap_or(visit.today());
    let view = KeyView::of(&visit, &key).await?;
    let explanation = match visit.ingest_if_up() {
        Some(ingest) => {
            let call = ingest.get("/explain").query("item", &key.item).query("location", &key.location);
            Some(call.query("day", day).read::<Explanation>().await.map_err(Refusal::from))
        }
        None => None,
    };
    // The movements below are ingest's, so the closes are too, in case the view is behind.
    let explained = explanation.as_ref().and_then(|explanation| explanation.as_ref().ok());
    let mut figures = view.figures_on(day);
    figures.close = explained.map_or(figures.close, |explained| explained.close);
    let previous_close = explained.map_or(view.close_on(day.plus(-1)), |explained| explained.previous_close);

    let content = html! {
        (links::back_to_key(&visit, &key))
        div.bar {
            h1 {
                span.day { (day) } " " (state_tag(&view.state, figures).unwrap_or_default()) " "
                (notes(&view, day, visit.today()))
            }
            (day_picker(&visit, &key, &view, day))
        }
        dl.figures {
            (tile("Previous close", previous_close))
            (tile("Close", figures.close))
            (tile("Threshold", or_dash(figures.threshold)))
            @if let Some(value) = explained.and_then(|it| it.valuation.as_ref()) { (tile("Item's value", value.value)) }
        }
        @match &explanation {
            Some(Ok(explanation)) => { (movements(&visit, explanation)) (history(&visit, explanation)) }
            Some(Err(refusal)) => p.banner.bad { "The day's movements cannot be shown: " (refusal.detail) "." },
            None => section.card { (frame::lacking(&visit, "The day's movements")) },
        }
    };
    Ok(frame::page(&format!("{key}, {day}"), &visit, content))
}

fn day_picker(visit: &Visit, key: &Key, view: &KeyView, day: Day) -> Markup {
    let to = |day: &Day| links::here(visit, &[("day", &day.to_string())]);
    html! {
        form.search {
            (links::carried(visit, Some(key)))
            @if let Some(earlier) = view.days.range(..day).next_back() {
                a.button.second href=(to(earlier)) rel="prev" aria-label="Previous day with movements" { "←" }
            }
            input type="date" name="day" value=(day) aria-label="Day";
            button.second { "Show day" }
            @if let Some(later) = view.days.range(day.plus(1)..).next() {
                a.button.second href=(to(later)) rel="next" aria-label="Next day with movements" { "→" }
            }
        }
    }
}

fn movements(visit: &Visit, explanation: &Explanation) -> Markup {
    let Explanation { key, day, movements, more_movements, .. } = explanation;
    let day = day.to_string();
    let rows = movements.iter().take(MOVEMENTS_SHOWN).map(|ExplainedMovement { record, effect, stock }| {
        let time = record.record.occurred_at.filter(|at| at.instant().is_some());
        [
            text(links::movement(visit, &record.record.id)),
            text(label(record.record.kind)),
            text(time.map(|at| occurred(Some(at), &visit.zone)).unwrap_or_default()),
            text(record.record.reference.as_deref().unwrap_or_default()),
            figure(signed(*effect)),
            figure(stock),
        ]
    });
    html! {
        section #movements .card {
            div.bar {
                h2 { "Movements" }
                @if visit.may(Role::Write) {
                    a.button href=(links::of_key(visit, "/movement/edit", key, &[("day", &day)])) { "Enter a movement" }
                }
            }
            (table_or(
                "Nothing moved on this day, so it carries the previous close.",
                &["Movement", "Type", "Time", "Reference", "Change", "Stock"],
                rows,
            ))
            @if *more_movements || movements.len() > MOVEMENTS_SHOWN {
                p.more { a href=(links::of_key(visit, "/card", key, &[("from", &day), ("to", &day)])) { "See them all" } }
            }
            @if let Some(count) = &explanation.count {
                p.banner {
                    "The count " (links::movement(visit, &count.id)) " found " (count.counted) " where the books held "
                    (count.expected) ": a variance of " b { (signed(count.variance)) } "."
                }
            }
        }
    }
}

fn history(visit: &Visit, explanation: &Explanation) -> Markup {
    let rows = explanation.history.iter().rev().take(STATEMENTS_SHOWN).map(|statement| {
        let when = html! { (moment(statement.committed_at, &visit.zone)) " " small { "commit " (statement.commit) } };
        [text(when), text(causes(visit, statement)), figure(or_dash(statement.before)), figure(statement.close)]
    });
    html! {
        @if !explanation.history.is_empty() {
            section #history .card {
                h2 { "What this close has been" }
                (table(&["Stated", "Because of", "From", "To"], rows))
                @if explanation.history.len() > STATEMENTS_SHOWN { p.quiet { "These are the last " (STATEMENTS_SHOWN) "." } }
            }
        }
    }
}

fn causes(visit: &Visit, statement: &Statement) -> Markup {
    html! {
        @for (place, stored) in statement.records.iter().take(CAUSES_SHOWN).enumerate() {
            @if place > 0 { ", " } (links::movement(visit, &stored.record.id))
        }
        @if statement.records.len() > CAUSES_SHOWN { " and " (statement.records.len() - CAUSES_SHOWN) " more" }
        @if !statement.settings.is_empty() { @if !statement.records.is_empty() { ", " } "the key's settings" }
        @if statement.cause.kind == "rerun" { "rerun " (or_dash(statement.cause.id.as_ref())) }
    }
}
