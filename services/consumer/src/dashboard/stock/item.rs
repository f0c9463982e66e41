//! An item's value: today, by location, and day by day.

use futures_util::TryStreamExt;
use maud::html;
use refold_platform::http::{DayFilter, KeyFilter};
use refold_protocol::{Day, Key, Name, Status};
use serde::Deserialize;

use super::key_view::worth_on;
use crate::dashboard::refusal::Refusal;
use crate::dashboard::shell::Page;
use crate::dashboard::show::{or_dash, tile};
use crate::dashboard::table::{Row, figure, table, table_or, text};
use crate::dashboard::visit::Visit;
use crate::dashboard::{frame, links};
use crate::gate::Valued;
use crate::store::lists::Selection;
use crate::store::values;

const LOCATIONS_SHOWN: usize = 100;
const DAYS_SHOWN: usize = 60;

#[derive(Deserialize)]
struct Choice {
    item: Name,
    /// Today unless given.
    on: Option<Day>,
}

pub async fn page(visit: Visit) -> Result<Page, Refusal> {
    let Choice { item, on } = visit.query()?;
    let on = on.unwrap_or(visit.today());
    let unvalued = || Refusal::not_found(format!("the view has no value for the item {item}"));
    let (mut db, scope) = visit.snapshot().await?.ok_or_else(unvalued)?;
    let worth = worth_on(&mut db, scope, &item, on).await?.ok_or_else(unvalued)?;
    let of_item = Selection { key: KeyFilter { item: Some(item.clone()), location: None }, ..Selection::default() };
    let first_locations = Selection { limit: Some(LOCATIONS_SHOWN as i64 + 1), ..of_item.clone() };
    let shares: Vec<_> = values::by_location(&mut db, scope, on, &first_locations).try_collect().await?;
    let up_to_day = Selection { days: DayFilter { from: None, to: Some(on) }, ..of_item };
    let days: Vec<_> = values::daily(&mut db, scope, &up_to_day).try_collect().await?;

    let share_rows = shares.iter().take(LOCATIONS_SHOWN).filter_map(|share| {
        let key = Key { item: item.clone(), location: share.location.clone()? };
        let link = html! { a href=(links::of_key(&visit, "/key", &key, &[])) { bdi { (key.location) } } };
        Some(Row::known_as(&key.location, [text(link), figure(share.quantity), figure(&share.value)]))
    });
    let day_rows = days.iter().rev().take(DAYS_SHOWN).filter_map(|listed| {
        let Some(Valued::Day(figures)) = &listed.fact.content.valued else { return None };
        let day = html! { span.day { (listed.day) } @if figures.estimated { " " span.tag.warn { "estimated" } } };
        let amounts =
            [figures.received_value, figures.issued_value, figures.adjusted_value, figures.true_up, figures.revalued];
        let mut cells = vec![text(day)];
        cells.extend(amounts.map(figure));
        cells.extend([figure(figures.quantity), figure(figures.value)]);
        Some(Row::known_as(listed.day, cells))
    });
    let content = html! {
        p.crumb { a href=(links::to(&visit, "/", &[])) { "← Stock" } }
        div.bar {
            h1 { bdi { (item) } span.quiet { ", value on " span.day { (on) } } }
            form.search {
                (links::carried(&visit, None))
                input type="hidden" name="item" value=(item);
                input type="date" name="on" value=(on) aria-label="Day";
                button.second { "Show day" }
            }
        }
        div #item data-live {
            @if worth.status == Status::Blocked {
                p #frozen .banner.bad { "One of its keys is blocked, so its value is frozen until that conflict is settled." }
            }
            dl.figures data-key="figures" {
                (tile(&format!("Value, {}", worth.currency), &worth.value))
                (tile("Quantity", worth.quantity))
                (tile("Unit cost", or_dash(worth.unit_cost.as_ref())))
            }
            section #locations .card {
                h2 { "By location" }
                (table(&["Location", "Quantity", "Value"], share_rows))
                @if shares.len() > LOCATIONS_SHOWN { p.quiet { "These are the first " (LOCATIONS_SHOWN) "." } }
            }
            section #days .card {
                h2 { "Day by day" }
                (table_or(
                    "It had not moved by then.",
                    &["Day", "Received", "Issued", "Adjusted", "True-up", "Revalued", "Quantity", "Value"],
                    day_rows,
                ))
                @if let Some(older) = days.iter().rev().nth(DAYS_SHOWN) {
                    p.more { a href=(links::here(&visit, &[("on", &older.day.to_string())])) rel="next" { "Older days" } }
                }
            }
        }
    };
    Ok(frame::page(item.as_str(), &visit, content))
}
