//! Passes one of ingest's reports on to the browser as a CSV file, while it comes.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use refold_api::Call;
use refold_platform::http::CsvRequest;

use crate::dashboard::refusal::Refusal;
use crate::upstream::segment;

/// If ingest's stream is cut, so is this one, and the browser reports a failed download.
pub async fn csv(report: Call, name: &str) -> Result<Response, Refusal> {
    let answer = report.header("accept", "text/csv").send().await?;
    let disposition = format!("attachment; filename*=UTF-8''{}.csv", segment(name));
    let headers = [(header::CONTENT_TYPE, CsvRequest::CONTENT_TYPE), (header::CONTENT_DISPOSITION, &disposition)];
    Ok((headers, Body::from_stream(answer.bytes_stream())).into_response())
}
