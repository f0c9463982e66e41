//! A key's stock card: each movement, and the stock after it.

use axum::response::Response;
use maud::html;
use refold_api::Call;
use refold_api::ingest::CardRow;
use refold_protocol::{Day, Key, Quantity};
use serde::Deserialize;

use super::download;
use crate::dashboard::refusal::Refusal;
use crate::dashboard::shell::Page;
use crate::dashboard::show::{label, occurred, signed};
use crate::dashboard::table::{figure, table_or, text};
use crate::dashboard::visit::Visit;
use crate::dashboard::{frame, links};

const ON_A_PAGE: usize = 200;

#[derive(Deserialize)]
struct Choice {
    from: Option<Day>,
    to: Option<Day>,
    cursor: Option<String>,
}

#[derive(Deserialize)]
struct Card {
    data: Vec<CardRow>,
    next: Option<String>,
    opening: Quantity,
}

fn narrowed(call: Call, key: &Key, choice: &Choice) -> Call {
    call.query("item", &key.item)
        .query("location", &key.location)
        .query_if("from", choice.from)
        .query_if("to", choice.to)
}

pub async fn page(visit: Visit) -> Result<Page, Refusal> {
    let key: Key = visit.query()?;
    let choice: Choice = visit.query()?;
    let call = narrowed(visit.ingest()?.get("/card"), &key, &choice);
    let card: Card = call.query("limit", ON_A_PAGE).query_if("cursor", choice.cursor.as_ref()).read().await?;
    let rows = card.data.iter().map(|CardRow { record, effect, balance, .. }| {
        let route = html! { @if let (Some(from), Some(to)) = (&record.location, &record.to_location) {
            " " small { bdi { (from) } " → " bdi { (to) } }
        } };
        [
            text(links::movement(&visit, &record.id)),
            text(occurred(record.occurred_at, &visit.zone)),
            text(html! { (label(record.kind)) (route) }),
            text(record.reference.as_deref().unwrap_or_default()),
            figure(signed(*effect)),
            figure(balance),
        ]
    });
    let [from, to] = [choice.from, choice.to].map(|day| day.map(|day| day.to_string()).unwrap_or_default());
    let content = html! {
        (links::back_to_key(&visit, &key))
        h1 { "Stock card" }
        section #card .card {
            div.bar {
                form.search {
                    (links::carried(&visit, Some(&key)))
                    label { "From " input type="date" name="from" value=(from); }
                    label { "To " input type="date" name="to" value=(to); }
                    button.second { "Show" }
                }
                a.button.second href=(links::of_key(&visit, "/card.csv", &key, &[("from", &from), ("to", &to)])) { "Download CSV" }
            }
            p { "Brought forward: " b { (card.opening) } }
            (table_or("Nothing moved in these days.", &["Movement", "Date", "Type", "Reference", "Change", "Stock"], rows))
            (links::pager(&visit, "cursor", "card", card.next.as_deref()))
        }
    };
    Ok(frame::page(&format!("Stock card of {key}"), &visit, content))
}

pub async fn csv(visit: Visit) -> Result<Response, Refusal> {
    let key: Key = visit.query()?;
    let call = narrowed(visit.ingest()?.download("/card"), &key, &visit.query()?);
    download::csv(call, &format!("card {} {}", key.item, key.location)).await
}
