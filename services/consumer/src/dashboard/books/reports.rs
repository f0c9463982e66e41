//! The month-end reports as tables.

use maud::{Markup, html};
use refold_api::ingest::{ChangeRow, ChangedContent, CountRow, JournalLine, SummaryRow};
use refold_api::{ApiError, Call, ListPage};
use refold_protocol::{Key, MovementType, Status, Summary, ValueSummary, words};
use serde::de::DeserializeOwned;

use crate::dashboard::entries::in_a_line;
use crate::dashboard::links;
use crate::dashboard::show::{count, label, or_dash, provenance, signed};
use crate::dashboard::table::{Row, figure, table_or, text};
use crate::dashboard::visit::Visit;

words! {
    /// What a month's end is checked by.
    pub enum Report {
        Summary = "summary",
        Counts = "counts",
        Valuation = "valuation",
        Journal = "journal",
        Changes = "changes",
    }
}

impl Report {
    pub fn title(self) -> &'static str {
        match self {
            Self::Summary => "Summary",
            Self::Counts => "Count variances",
            Self::Valuation => "Valuation",
            Self::Journal => "Journal",
            Self::Changes => "Changes since the lock",
        }
    }

    pub fn needs_valuation(self) -> bool {
        matches!(self, Self::Valuation | Self::Journal)
    }

    pub fn api_path(self) -> &'static str {
        match self {
            Self::Summary => "/summary",
            Self::Counts => "/counts",
            Self::Valuation => "/summary?group_by=item",
            Self::Journal => "/journal",
            Self::Changes => "/changes",
        }
    }

    /// One page of it, with the links to the others.
    pub async fn table(self, visit: &Visit, call: Call) -> Result<Markup, ApiError> {
        match self {
            Self::Summary => paged(visit, call, "The ledger has no keys.", SUMMARY, summary_row).await,
            Self::Counts => paged(visit, call, "Nothing was counted in this month.", COUNTS, count_row).await,
            Self::Valuation => paged(visit, call, "The ledger has no items.", VALUATION, value_row).await,
            Self::Journal => paged(visit, call, "There is nothing to post.", JOURNAL, journal_row).await,
            Self::Changes => paged(visit, call, "Nothing has changed.", CHANGES, change_row).await,
        }
    }
}

async fn paged<T: DeserializeOwned>(
    visit: &Visit,
    call: Call,
    nothing: &str,
    headings: &[&str],
    row: fn(&Visit, T) -> Row,
) -> Result<Markup, ApiError> {
    let ListPage { data, next } = call.read().await?;
    Ok(html! {
        (table_or(nothing, headings, data.into_iter().map(|it| row(visit, it))))
        (links::pager(visit, "cursor", "report", next.as_deref()))
    })
}

fn marked(name: Markup, status: Status) -> Markup {
    html! { @if status == Status::Blocked { span.tag.bad { "blocked" } " " } (name) }
}

const SUMMARY: &[&str] =
    &["Key", "Opening", "Received", "Issued", "Moved in", "Moved out", "Adjusted", "Count variance", "Closing"];

fn summary_row(visit: &Visit, row: SummaryRow) -> Row {
    let key = row.item.zip(row.location).map(|(item, location)| links::key(visit, &Key { item, location }, &[]));
    let Summary { opening, received, issued, transferred_in, transferred_out, adjusted, count_variance, closing } =
        row.summary;
    let mut cells = vec![text(marked(key.unwrap_or_default(), row.status))];
    cells.extend([opening, received, issued, transferred_in, transferred_out, adjusted, count_variance].map(figure));
    cells.push(figure(closing).styled(|closing| html! { b { (closing) } }));
    Row { cells, identity: None }
}

const COUNTS: &[&str] = &["Key", "Day", "Count", "Expected", "Counted", "Variance"];

fn count_row(visit: &Visit, row: CountRow) -> Row {
    Row::from([
        text(marked(links::key(visit, &row.key, &[]), row.status)),
        text(links::day(visit, &row.key, row.day)),
        text(links::movement(visit, &row.id)),
        figure(row.expected),
        figure(row.counted),
        figure(signed(row.variance)).styled(|variance| html! { b { (variance) } }),
    ])
}

const VALUATION: &[&str] =
    &["Item", "Quantity", "Opening value", "Received", "Issued", "Adjusted", "True-up", "Revalued", "Closing value"];

fn value_row(visit: &Visit, row: SummaryRow) -> Row {
    let item = row.item.map(|item| links::item(visit, &item));
    let mut cells = vec![text(marked(item.unwrap_or_default(), row.status)), figure(row.summary.closing)];
    let flows = row.values.map(|values| {
        let ValueSummary { opening_value, received_value, issued_value, adjusted_value, true_up, revalued, .. } =
            values;
        [opening_value, received_value, issued_value, adjusted_value, true_up, revalued].map(Some)
    });
    cells.extend(flows.unwrap_or_default().map(|amount| figure(or_dash(amount))));
    let closing = figure(or_dash(row.values.map(|values| values.closing_value)));
    cells.push(closing.styled(|closing| html! { b { (closing) } }));
    Row { cells, identity: None }
}

const JOURNAL: &[&str] = &["Debit", "Credit", "Period", "Amount"];

fn journal_row(_: &Visit, line: JournalLine) -> Row {
    let period = html! { @if line.prior_period { span.tag.warn { "prior period" } } };
    Row::from([text(label(line.debit)), text(label(line.credit)), text(period), figure(line.amount)])
}

const CHANGES: &[&str] = &["What", "Then", "Now", "Sent"];

fn change_row(visit: &Visit, row: ChangeRow) -> Row {
    let what = html! {
        @match (&row.id, &row.item) {
            (Some(id), _) => (links::movement(visit, id)),
            (None, Some(item)) => { bdi { (item) } " " (row.day.map(|day| html! { span.day { (day) } }).unwrap_or_default()) }
            (None, None) => {}
        }
        " " small {
            (label(row.change))
            @if let (Some(ChangedContent::Settings(_)), Some(location)) = (&row.now, &row.location) { " at " bdi { (location) } }
        }
    };
    let [then, now] = [&row.then, &row.now].map(|content| text(changed_content(visit, content.as_ref())));
    Row::from([text(what), then, now, text(provenance(&row.receipt, &visit.zone))])
}

fn changed_content(visit: &Visit, content: Option<&ChangedContent>) -> Markup {
    html! {
        @match content {
            None => "–",
            Some(ChangedContent::Record(record)) if record.kind == MovementType::Cancel => "Cancelled",
            Some(ChangedContent::Record(record)) => (in_a_line(visit, record)),
            Some(ChangedContent::Settings(settings)) => {
                "Opening " (settings.opening) ", threshold " (or_dash(settings.threshold))
                @if let Some(last) = settings.threshold_changes.last() { ", " (or_dash(last.threshold)) " from " (last.from) }
            }
            Some(ChangedContent::ItemSettings(settings)) => {
                (label(settings.method)) ", unit cost " (settings.unit_cost)
                @if !settings.revaluations.is_empty() { ", " (count(settings.revaluations.len(), "revaluation")) }
            }
            Some(ChangedContent::Value(value)) => { b.day { (value.value) } " for " span.day { (value.quantity) } }
        }
    }
}
