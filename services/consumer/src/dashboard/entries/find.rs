//! Finding a movement or a document by its id or its reference.

use maud::{Markup, html};
use refold_api::ListPage;
use refold_api::ingest::{DocumentSummary, Found, Lookup, MovementState};
use refold_protocol::{DocumentHeader, FlatRecord, Name, StoredRecord};
use serde::Deserialize;

use super::entry::{RECORD_HEADINGS, record_cells, state_tag};
use crate::dashboard::refusal::Refusal;
use crate::dashboard::shell::Page;
use crate::dashboard::show::occurred;
use crate::dashboard::table::{Row, table, text};
use crate::dashboard::visit::Visit;
use crate::dashboard::{frame, links};

const ON_A_PAGE: usize = 100;

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    q: String,
    /// The cursors of the two lists.
    movements: Option<String>,
    documents: Option<String>,
}

pub async fn page(visit: Visit) -> Result<Page, Refusal> {
    let choice: Choice = visit.query()?;
    visit.ingest()?;
    let results = match choice.q.trim() {
        "" => html! {},
        _ => results(&visit, &choice).await?,
    };
    let content = html! {
        h1 { "Find a movement or a document" }
        section.card {
            form.search role="search" {
                (links::carried(&visit, None))
                input type="search" name="q" value=(choice.q) placeholder="Id or reference" aria-label="Id or reference"
                    autofocus[choice.q.is_empty()];
                button { "Find" }
            }
            p.quiet { "Type the whole id or reference, such as DN-1042. Letter case counts." }
        }
        (results)
    };
    Ok(frame::page("Find", &visit, content))
}

async fn results(visit: &Visit, choice: &Choice) -> Result<Markup, Refusal> {
    let ingest = visit.ingest()?;
    let ids = Vec::from_iter(Name::id(&choice.q).ok());
    let lookup = Lookup { movements: ids.clone(), documents: ids };
    let by_id: Found = ingest.call(axum::http::Method::POST, "/lookups").json(&lookup).read().await?;
    let by_reference = |path, cursor: &Option<String>| {
        ingest
            .get(path)
            .query("reference", choice.q.trim())
            .query("limit", ON_A_PAGE)
            .query_if("cursor", cursor.as_ref())
    };
    let listed = by_reference("/movements", &choice.movements).query("include", "cancelled");
    let movements: ListPage<StoredRecord> = listed.read().await?;
    let documents: ListPage<DocumentSummary> = by_reference("/documents", &choice.documents).read().await?;

    let mut document_rows = Vec::from_iter(by_id.documents.iter().map(|it| document_row(visit, &it.header, it.state)));
    let others = documents.data.iter().filter(|it| by_id.documents.iter().all(|found| found.header.id != it.header.id));
    document_rows.extend(others.map(|it| document_row(visit, &it.header, it.state)));

    let mut movement_rows = Vec::from_iter(by_id.movements.iter().map(|it| movement_row(visit, &it.record, it.state)));
    let others = movements.data.iter().filter(|it| by_id.movements.iter().all(|found| found.record.id != it.record.id));
    movement_rows.extend(others.map(|it| {
        let state = if it.cancelled == Some(true) { MovementState::Cancelled } else { MovementState::Applied };
        movement_row(visit, &it.record, state)
    }));

    Ok(html! {
        @if document_rows.is_empty() && movement_rows.is_empty() {
            p.banner { "Nothing has the id or the reference " b { bdi { (choice.q.trim()) } } "." }
        }
        @if !document_rows.is_empty() {
            section #documents .card {
                h2 { "Documents" }
                (table(&["Document", "Date", "Reference", "Source"], document_rows))
                (links::pager(visit, "documents", "documents", documents.next.as_deref()))
            }
        }
        @if !movement_rows.is_empty() {
            section #movements .card {
                h2 { "Movements" }
                (table(&[&["Movement"], RECORD_HEADINGS].concat(), movement_rows))
                (links::pager(visit, "movements", "movements", movements.next.as_deref()))
            }
        }
    })
}

fn document_row(visit: &Visit, header: &DocumentHeader, state: MovementState) -> Row {
    let name = html! { (links::document(visit, &header.id)) " " (state_tag(state)) };
    let remark = |remark: &Option<String>| text(remark.as_deref().unwrap_or_default());
    [text(name), text(occurred(header.occurred_at, &visit.zone)), remark(&header.reference), remark(&header.source)]
        .into()
}

fn movement_row(visit: &Visit, record: &FlatRecord, state: MovementState) -> Row {
    let mut cells = vec![text(html! { (links::movement(visit, &record.id)) " " (state_tag(state)) })];
    cells.extend(record_cells(visit, record));
    Row { cells, identity: None }
}
