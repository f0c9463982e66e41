//! Closing a month: its reports, and its lock.

use std::str::FromStr;

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use refold_api::ingest::{Ledger, LockRow};
use refold_api::{ApiError, Call};
use refold_platform::tokens::Role;
use refold_protocol::Day;
use serde::Deserialize;
use serde_json::json;

use super::download;
use super::reports::Report;
use crate::dashboard::form::Form;
use crate::dashboard::frame::{self, Done};
use crate::dashboard::links;
use crate::dashboard::refusal::Refusal;
use crate::dashboard::show::{count, moment, sentence};
use crate::dashboard::visit::Visit;

const ON_A_PAGE: usize = 100;

#[derive(Deserialize)]
struct Choice {
    /// Such as `2026-01`.
    month: Option<String>,
    report: Option<Report>,
    /// The journal from the beginning, or the changes of open days too.
    #[serde(default)]
    whole: bool,
    cursor: Option<String>,
}

#[derive(Clone, Copy)]
struct Month {
    first: Day,
    last: Day,
}

impl Month {
    fn of(day: Day) -> Self {
        Self { first: day.date().first_of_month().into(), last: day.date().last_of_month().into() }
    }

    fn key(self) -> String {
        self.first.date().strftime("%Y-%m").to_string()
    }

    fn name(self) -> String {
        self.first.date().strftime("%B %Y").to_string()
    }
}

/// What the page is about.
struct Closing {
    choice: Choice,
    ledger: Ledger,
    month: Month,
    report: Report,
    /// The last move of the lock that locked something.
    last_lock: Option<LockRow>,
}

impl Closing {
    /// Unless a month is chosen, it is the first that is still open, or without a lock the one before this.
    async fn of(visit: &Visit) -> Result<Self, Refusal> {
        let choice: Choice = visit.query()?;
        let ledger = visit.ledger_at_ingest().await?;
        let day = match &choice.month {
            Some(month) => Day::from_str(&format!("{}-01", month.trim())).and_then(Day::storable).map_err(|_| {
                Refusal { status: StatusCode::BAD_REQUEST, detail: format!("{month} is not a month such as 2026-01") }
            })?,
            None => ledger.closed_through.map_or(Month::of(visit.today()).first.plus(-1), |last| last.plus(1)),
        };
        let mut last_lock = None;
        let note = |lock: LockRow| {
            if lock.closed_through.is_some() {
                last_lock = Some(lock);
            }
            Ok::<_, ApiError>(())
        };
        visit.ingest()?.get("/locks").each(note).await?;
        Ok(Self { report: choice.report.unwrap_or(Report::Summary), month: Month::of(day), choice, ledger, last_lock })
    }

    /// Narrows a call of the report's route. `None` if there is nothing to ask for.
    fn narrowed(&self, call: Call) -> Option<Call> {
        let Month { first, last } = self.month;
        Some(match self.report {
            report if report.needs_valuation() && self.ledger.valuation.is_none() => return None,
            Report::Changes => {
                let lock = self.last_lock.as_ref()?;
                call.query("since", lock.commit).query_if("to", lock.closed_through.filter(|_| !self.choice.whole))
            }
            Report::Journal if self.choice.whole => call.query("to", last),
            _ => call.query("from", first).query("to", last),
        })
    }

    fn is_locked(&self) -> bool {
        self.ledger.closed_through >= Some(self.month.last)
    }
}

pub async fn page(visit: Visit) -> Result<Response, Refusal> {
    show(&visit, &Form::default(), None).await
}

pub async fn csv(visit: Visit) -> Result<Response, Refusal> {
    let closing = Closing::of(&visit).await?;
    let call = closing.narrowed(visit.ingest()?.download(closing.report.api_path()));
    let call = call.ok_or_else(|| Refusal::not_found("the ledger has no such report"))?;
    download::csv(call, &format!("{} {} {}", visit.ledger, closing.report, closing.month.key())).await
}

pub async fn lock(visit: Visit, form: Form) -> Result<Response, Refusal> {
    let ingest = visit.ingest_as(Role::Admin)?;
    let closing = Closing::of(&visit).await?;
    // A later month may have been locked meanwhile, and moving the lock back would open it.
    if !closing.is_locked() {
        let body = json!({ "closed_through": closing.month.last });
        let key = form.idempotency_key(&(body.to_string(), form.get("override")));
        let call = ingest.call(Method::PATCH, "").query_if("override", form.filled("override"));
        if let Err(error) = call.header("idempotency-key", &key).json(&body).send().await {
            return show(&visit, &form, Some(error.into())).await;
        }
    }
    Ok(Done::Locked.go_to(&links::to(&visit, "/month", &[("month", &closing.month.key())])))
}

async fn show(visit: &Visit, form: &Form, refusal: Option<Refusal>) -> Result<Response, Refusal> {
    let closing = Closing::of(visit).await?;
    let Closing { month, report, choice, .. } = &closing;
    let table = match closing.narrowed(visit.ingest()?.get(report.api_path())) {
        Some(call) => {
            Some(report.table(visit, call.query("limit", ON_A_PAGE).query_if("cursor", choice.cursor.as_ref())).await)
        }
        None => None,
    };
    let key = month.key();
    let to = |month: Month, report: Report| {
        links::to(visit, "/month", &[("month", &month.key()), ("report", report.as_str())])
    };
    let whole = if choice.whole { "true" } else { "" };
    let content = html! {
        div.bar {
            h1 { (month.name()) " " @if closing.is_locked() { span.tag.good { "locked" } } @else { span.tag { "open" } } }
            form.search {
                (links::carried(visit, None))
                input type="hidden" name="report" value=(report);
                a.button.second href=(to(Month::of(month.first.plus(-1)), *report)) rel="prev" aria-label="Previous month" { "←" }
                input type="month" name="month" value=(key) placeholder="2026-01" aria-label="Month";
                button.second { "Show" }
                a.button.second href=(to(Month::of(month.last.plus(1)), *report)) aria-label="Next month" { "→" }
            }
        }
        section #report .card {
            div.bar {
                nav.tabs aria-label="Reports" { @for other in Report::ALL {
                    a href=(to(*month, *other)) aria-current=[(other == report).then_some("true")] { (other.title()) }
                } }
                @if table.is_some() {
                    a.button.second href=(links::to(visit, "/month.csv", &[("month", &key), ("report", report.as_str()), ("whole", whole)])) {
                        "Download CSV"
                    }
                }
            }
            (scope(visit, &closing))
            @match table {
                Some(Ok(table)) => (table),
                Some(Err(error)) => p.banner.bad { (sentence(&Refusal::from(error).detail)) },
                None => {}
            }
        }
        (lock_card(visit, &closing, form, refusal.as_ref()))
    };
    let status = refusal.map_or(StatusCode::OK, |refusal| refusal.status);
    Ok((status, frame::page(&month.name(), visit, content)).into_response())
}

/// What the report covers, or why there is none.
fn scope(visit: &Visit, closing: &Closing) -> Markup {
    let is_whole = closing.choice.whole;
    let other_scope = links::here(visit, &[("whole", if is_whole { "" } else { "true" }), ("cursor", "")]);
    html! {
        @match (closing.report, closing.ledger.valuation, &closing.last_lock) {
            (Report::Valuation | Report::Journal, None, _) => p.quiet { "This ledger does not value its stock." },
            (Report::Valuation, Some(terms), _) => p.quiet { "In " (terms.currency) "." },
            (Report::Journal, Some(terms), _) => p.quiet {
                "In " (terms.currency) ". "
                @if is_whole { "From the beginning, with the opening stock. " a href=(other_scope) { "Show this month alone" } }
                @else { "The first journal that you post must " a href=(other_scope) { "start from the beginning" } }
                "."
            },
            (Report::Changes, _, None) => p.quiet { "No month has been locked yet." },
            (Report::Changes, _, Some(lock)) => p.quiet {
                "Since the lock of " (moment(lock.set_at, &visit.zone))
                @if let Some(sender) = &lock.sender { " by " bdi { (sender) } } ", "
                @if is_whole { "on any day. " a href=(other_scope) { "Show the locked days alone" } }
                @else { "on the days that it locked. " a href=(other_scope) { "Show the open days too" } }
                "."
            },
            _ => {}
        }
    }
}

fn lock_card(visit: &Visit, closing: &Closing, form: &Form, refusal: Option<&Refusal>) -> Markup {
    let Closing { ledger, month, .. } = closing;
    let waiting: Vec<_> = ledger.troubles().into_iter().map(|(number, noun)| count(number, noun)).collect();
    html! {
        section #lock .card {
            h2 { "Lock" }
            @if let Some(refusal) = refusal { p.banner.bad role="alert" { b { "It was not locked. " } (sentence(&refusal.detail)) } }
            p {
                @match ledger.closed_through {
                    Some(day) => { "Every day up to " span.day { (day) } " is locked." }
                    None => "No day is locked.",
                }
                " Only an admin who gives a reason can change a locked day."
            }
            @if !closing.is_locked() {
                @if !waiting.is_empty() {
                    p.banner.warn { "Still waiting: " a href=(links::to(visit, "/attention", &[])) { (waiting.join(", ")) } "." }
                }
                @if month.last >= visit.today() { p.banner.warn { "This month has not ended yet." } }
                @if visit.may(Role::Admin) {
                    form method="post" action={ (links::here(visit, &[("month", &month.key())])) "#lock" } {
                        (form.once())
                        @if refusal.is_some() { div.fields { (form.text("override", "Reason to lock it anyway")) } }
                        p.actions { button { "Lock every day up to " (month.last) } }
                    }
                } @else { p.quiet { "Locking needs a token with the role " code { "admin" } "." } }
            }
        }
    }
}
