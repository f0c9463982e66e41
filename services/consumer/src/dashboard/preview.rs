//! The closes, alerts and values that a dry run's events would change, beside what they are now.

use std::collections::HashMap;

use itertools::Itertools;
use maud::{Markup, html};
use refold_api::ingest::Written;
use refold_protocol::{Day, Event, EventType};
use serde::Deserialize;

use super::show::{count, or_dash};
use super::table::{figure, table, text};
use crate::upstream::Api;

const SUBJECTS_SHOWN: usize = 10;
const DAYS_SHOWN: usize = 8;
const ALERTS_SHOWN: usize = 20;

/// A row of ingest's balances or values.
#[derive(Deserialize)]
struct Stated {
    day: Day,
    #[serde(alias = "close", alias = "value")]
    amount: String,
}

pub async fn of(ingest: &Api, written: &Written) -> Markup {
    let events = written.events.as_deref().unwrap_or_default();
    let of_kinds = |kinds: &[EventType]| events.iter().filter(|event| kinds.contains(&event.kind)).collect_vec();
    let closes = of_kinds(&[EventType::BalanceStated, EventType::BalanceWithdrawn]);
    let values = of_kinds(&[EventType::ValueStated, EventType::ValueWithdrawn]);
    let alerts = events.iter().filter_map(|event| Some((event, alert_words(event)?))).collect_vec();
    let alert_rows = alerts.iter().take(ALERTS_SHOWN).map(|(event, words)| {
        let day = event.fields.day.map(|day| html! { span.day { (day) } });
        [text(subject(event)), text(day.unwrap_or_default()), text(words)]
    });
    html! {
        @if closes.is_empty() && values.is_empty() && alerts.is_empty() { p { "No close, alert or value would change." } }
        @if !written.blocked.is_empty() {
            p.banner.warn {
                "A conflict would still block " (written.blocked.iter().take(SUBJECTS_SHOWN).join(", "))
                ". Those figures stay frozen until it is settled."
            }
        }
        (daily_changes(ingest, &closes, "close").await)
        @if !alerts.is_empty() {
            h3 { (count(alerts.len(), "alert")) }
            (table(&["Key", "Day", "Change"], alert_rows))
            @if alerts.len() > ALERTS_SHOWN { p.quiet { "And " (alerts.len() - ALERTS_SHOWN) " more." } }
        }
        (daily_changes(ingest, &values, "value").await)
        @if written.more_events == Some(true) { p.quiet { "Only the first 10,000 changes are counted here." } }
    }
}

fn alert_words(event: &Event) -> Option<Markup> {
    let close = or_dash(event.fields.close);
    Some(match event.kind {
        EventType::AlertRaised => html! { span.tag.warn { "raised" } " at " (close) },
        EventType::AlertRestated => html! { span.tag.warn { "stays" } " at " (close) },
        EventType::AlertWithdrawn => html! { span.tag { "withdrawn" } },
        EventType::ShortageOpened => html! { span.tag.warn { "ends short" } " at " (close) },
        EventType::ShortageClosed => html! { span.tag.good { "no longer short" } },
        _ => return None,
    })
}

fn is_of_value(event: &Event) -> bool {
    matches!(event.kind, EventType::ValueStated | EventType::ValueWithdrawn)
}

/// Not a link: the key may not exist yet.
fn subject(event: &Event) -> Markup {
    html! { bdi { (event.item) } @if !is_of_value(event) { " " small { bdi { (event.location) } } } }
}

/// A table for each of the first keys or items, with its first days.
async fn daily_changes(ingest: &Api, events: &[&Event], noun: &str) -> Markup {
    let mut tables = Vec::new();
    let mut unshown = events.len();
    for of_subject in events.chunk_by(|one, next| one.key() == next.key()).take(SUBJECTS_SHOWN) {
        let shown = &of_subject[..of_subject.len().min(DAYS_SHOWN)];
        let now = as_stated_now(ingest, shown).await;
        let rows = shown.iter().filter_map(|event| {
            let day = event.fields.day?;
            let now = now.as_ref().map_or("?", |now| now.get(&day).map_or("–", String::as_str));
            let close = event.fields.close.map(|close| close.to_string());
            let would_be = close.or(event.fields.value.map(|value| value.to_string())).unwrap_or("withdrawn".into());
            let would_be = figure(would_be).styled(|amount| html! { b { (amount) } });
            Some([text(html! { span.day { (day) } }), figure(now), would_be])
        });
        tables.push(html! { h4 { (subject(shown[0])) } (table(&["Day", "Now", "Would be"], rows)) });
        unshown -= shown.len();
    }
    html! {
        @if !events.is_empty() { h3 { (count(events.len(), noun)) } }
        @for table in tables { (table) }
        @if unshown > 0 { p.quiet { "And " (unshown) " more." } }
    }
}

/// The days of some events of one key or item. `None` if ingest does not say.
async fn as_stated_now(ingest: &Api, events: &[&Event]) -> Option<HashMap<Day, String>> {
    let first = events.first()?;
    let call = match is_of_value(first) {
        true => ingest.get("/values"),
        false => ingest.get("/balances").query("location", &first.location),
    };
    let call = call.query("item", &first.item).query("from", first.fields.day?).query("to", events.last()?.fields.day?);
    let stated: Vec<Stated> = call.first(10_000).await.ok()?;
    Some(stated.into_iter().map(|stated| (stated.day, stated.amount)).collect())
}
