//! Small things as people read them.

use std::fmt::Display;

use maud::{Markup, html};
use refold_protocol::{Instant, OccurredAt, Provenance, Quantity, Zone};

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("–".into(), |value| value.to_string())
}

pub fn signed(quantity: Quantity) -> String {
    if quantity > Quantity::ZERO { format!("+{quantity}") } else { quantity.to_string() }
}

/// `1 close`, `3 closes`.
pub fn count<N: Display + TryInto<u8> + Copy>(number: N, noun: &str) -> String {
    let plural = if number.try_into().is_ok_and(|number| number == 1) { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// `cost_of_goods_sold` as `Cost of goods sold`.
pub fn label(word: impl Display) -> String {
    capitalised(&word.to_string().replace('_', " "))
}

/// A service's `detail`, which has neither a capital nor a full stop.
pub fn sentence(detail: &str) -> String {
    format!("{}.", capitalised(detail.trim_end_matches('.')))
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

/// To the minute, in the ledger's zone.
pub fn moment(instant: Instant, zone: &Zone) -> Markup {
    let local = zone.local(instant);
    html! { time datetime=(instant) title=(zone) { span.day { (local.date()) } " " (local.strftime("%H:%M")) } }
}

pub fn occurred(occurred_at: Option<OccurredAt>, zone: &Zone) -> Markup {
    html! {
        @match occurred_at {
            Some(OccurredAt::Date(day)) => span.day { (day) },
            Some(OccurredAt::Instant(instant)) => (moment(instant, zone)),
            None => "–",
        }
    }
}

/// When something was stored, by whom, and on what grounds.
pub fn provenance(stored: &Provenance, zone: &Zone) -> Markup {
    html! {
        (moment(stored.committed_at, zone))
        @if let Some(sender) = &stored.sender { " by " bdi { (sender) } }
        small {
            "commit " (stored.commit)
            @if let Some(changeset) = &stored.changeset { " · changeset " bdi { (changeset) } }
            @if let Some(reason) = &stored.override_reason { " · override: " bdi { (reason) } }
        }
    }
}

/// One of the large figures under a heading.
pub fn tile(name: &str, figure: impl Display) -> Markup {
    html! { div { dt { (name) } dd { (figure) } } }
}
