//! A whole list as a stream of CSV.

use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use refold_api::stream::{PREFER_COUNT_LINE, count_line};
use refold_tabular::CsvWriter;
use serde::Serialize;

use super::media::prefers_csv;
use super::stream::Sink;
use crate::Problem;

/// What a request for CSV asks for.
#[derive(Clone, Copy)]
pub struct CsvRequest {
    wants_count_line: bool,
}

pub struct CsvSink {
    request: CsvRequest,
    writer: CsvWriter,
    sink: Sink,
    lines: u64,
}

impl CsvRequest {
    pub const CONTENT_TYPE: &str = "text/csv; charset=utf-8";

    /// `None` unless the client prefers CSV to JSON.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        prefers_csv(headers).then(|| Self { wants_count_line: prefers_count_line(headers) })
    }

    /// Writes the header.
    pub async fn begin(self, mut sink: Sink, columns: Vec<&'static str>) -> Result<CsvSink, Problem> {
        let mut writer = CsvWriter::new(columns);
        sink.write(writer.header()).await?;
        Ok(CsvSink { request: self, writer, sink, lines: 1 })
    }

    /// Tells the client whether to expect the count line.
    pub fn acknowledge(self, response: Response) -> Response {
        let applied = self.wants_count_line.then_some([("preference-applied", PREFER_COUNT_LINE)]);
        (applied, response).into_response()
    }
}

fn prefers_count_line(headers: &HeaderMap) -> bool {
    let lines = headers.get_all("prefer").iter().filter_map(|line| line.to_str().ok());
    let mut preferences = lines.flat_map(|line| line.split(','));
    preferences.any(|preference| preference.trim().eq_ignore_ascii_case(PREFER_COUNT_LINE))
}

impl CsvSink {
    pub async fn row(&mut self, row: &(impl Serialize + Sync)) -> Result<(), Problem> {
        let text = self.writer.row(row);
        // A note may hold line breaks.
        self.lines += text.iter().filter(|byte| **byte == b'\n').count() as u64;
        self.sink.write(text).await
    }

    pub async fn end(mut self) -> Result<Sink, Problem> {
        if self.request.wants_count_line {
            self.sink.write(count_line(self.lines).as_bytes()).await?;
        }
        Ok(self.sink)
    }
}
