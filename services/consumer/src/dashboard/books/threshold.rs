//! Setting a key's threshold.

use axum::http::Method;
use axum::response::Response;
use maud::html;
use refold_platform::tokens::Role;
use refold_protocol::{Key, Settings};
use serde_json::json;

use crate::dashboard::form::Form;
use crate::dashboard::frame::Done;
use crate::dashboard::links;
use crate::dashboard::proposal::{self, Panel, Proposal, Sheet, Step};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::show::or_dash;
use crate::dashboard::visit::Visit;

async fn settings(visit: &Visit, key: &Key) -> Result<Settings, Refusal> {
    let call = visit.ingest_as(Role::Write)?.get("/keys").query("item", &key.item).query("location", &key.location);
    Ok(call.first(1).await?.pop().unwrap_or_default())
}

pub async fn page(visit: Visit) -> Result<Response, Refusal> {
    let key: Key = visit.query()?;
    let settings = settings(&visit, &key).await?;
    let mut form = Form::default();
    form.set_if("threshold", settings.threshold_on(visit.today()));
    form.set("threshold_from", visit.today());
    Ok(show(&visit, &key, Some(&settings), &form, Panel::default()))
}

pub async fn send(visit: Visit, mut form: Form) -> Result<Response, Refusal> {
    let key: Key = visit.query()?;
    let mut body = json!({ "item": key.item, "location": key.location, "threshold": form.filled("threshold") });
    if let Some(from) = form.filled("threshold_from") {
        body["threshold_from"] = from.into();
    }
    match proposal::submit(&visit, &mut form, Proposal { method: Method::PATCH, path: "/keys".into(), body }).await? {
        Step::Stored => Ok(Done::Threshold.go_to(&links::of_key(&visit, "/key", &key, &[]))),
        Step::Shown(panel) => Ok(show(&visit, &key, settings(&visit, &key).await.ok().as_ref(), &form, panel)),
    }
}

fn show(visit: &Visit, key: &Key, settings: Option<&Settings>, form: &Form, panel: Panel) -> Response {
    let heading = html! { (links::back_to_key(visit, key)) h1 { "Set the threshold" } };
    let fields = html! {
        p { "The key is short while its stock is below the threshold. Leave it empty for none." }
        div.fields { (form.number("threshold", "Threshold")) (form.date("threshold_from", "From")) }
        p.quiet { "Without a date, it replaces the key's first threshold, and so corrects the past." }
        @if let Some(settings) = settings {
            p.quiet {
                "Set so far: " (or_dash(settings.threshold)) " at first"
                @for change in &settings.threshold_changes { ", " (or_dash(change.threshold)) " from " span.day { (change.from) } }
                "."
            }
        }
    };
    panel.page(visit, form, Sheet { title: "Threshold", heading, fields, deed: "Set the threshold" })
}
