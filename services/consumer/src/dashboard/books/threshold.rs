//! Setting a key's threshold.

use axum::http::{Method, StatusCode};
use axum::response::Response;
use maud::{Markup, html};
use refold_platform::tokens::Role;
use refold_protocol::{Key, Settings};
use serde_json::json;

use crate::dashboard::form::{Form, digest};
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
    form.set("seen", digest(&thresholds_so_far(&settings).into_string()));
    Ok(show(&visit, &key, Some(&settings), &form, Panel::default()))
}

pub async fn send(visit: Visit, mut form: Form) -> Result<Response, Refusal> {
    let key: Key = visit.query()?;
    let settings = match settings(&visit, &key).await {
        Ok(settings) => settings,
        Err(refusal) => return Ok(show(&visit, &key, None, &form, Panel::refusing(refusal))),
    };
    let so_far = digest(&thresholds_so_far(&settings).into_string());
    if form.get("seen") != so_far && !is_set_already(&form, &settings) {
        form.set("seen", so_far);
        let complaint = html! {
            b { "Someone else has changed this threshold meanwhile, so nothing was stored. " }
            "What you typed is kept below: preview it again to replace theirs."
        };
        return Ok(show(&visit, &key, Some(&settings), &form, Panel::complaining(StatusCode::CONFLICT, complaint)));
    }

    let mut body = json!({ "item": key.item, "location": key.location, "threshold": form.filled("threshold") });
    if let Some(from) = form.filled("threshold_from") {
        body["threshold_from"] = from.into();
    }
    match proposal::submit(&visit, &mut form, Proposal { method: Method::PATCH, path: "/keys".into(), body }).await? {
        Step::Stored => Ok(Done::Threshold.go_to(&links::of_key(&visit, "/key", &key, &[]))),
        Step::Shown(panel) => Ok(show(&visit, &key, Some(&settings), &form, panel)),
    }
}

/// As the second half of a double click finds it.
fn is_set_already(form: &Form, settings: &Settings) -> bool {
    let stored = form.get("threshold_from").parse().map_or(settings.threshold, |from| settings.threshold_on(from));
    stored == form.filled("threshold").and_then(|typed| typed.parse().ok())
}

fn thresholds_so_far(settings: &Settings) -> Markup {
    html! {
        (or_dash(settings.threshold)) " at first"
        @for change in &settings.threshold_changes { ", " (or_dash(change.threshold)) " from " span.day { (change.from) } }
    }
}

fn show(visit: &Visit, key: &Key, settings: Option<&Settings>, form: &Form, panel: Panel) -> Response {
    let heading = html! { (links::back_to_key(visit, key)) h1 { "Set the threshold" } };
    let fields = html! {
        p { "The key is short while its stock is below the threshold. Leave it empty for none." }
        div.fields { (form.number("threshold", "Threshold")) (form.date("threshold_from", "From")) }
        p.quiet { "Without a date, it replaces the key's first threshold, and so corrects the past." }
        @if let Some(settings) = settings { p.quiet { "Set so far: " (thresholds_so_far(settings)) "." } }
    };
    panel.page(visit, form, Sheet { title: "Threshold", heading, fields, deed: "Set the threshold" })
}
