//! Where a report's rows go.

use refold_platform::Problem;
use refold_platform::http::{CsvSink, Filling};
use serde::Serialize;

pub struct Output<'a, R> {
    target: Target<'a, R>,
    /// How many more rows it takes.
    room: usize,
    is_full: bool,
}

enum Target<'a, R> {
    Page(&'a mut Filling<R>),
    Csv(&'a mut CsvSink),
}

impl<'a, R: Serialize + Sync> Output<'a, R> {
    pub fn page(page: &'a mut Filling<R>, limit: usize) -> Self {
        Self { target: Target::Page(page), room: limit, is_full: false }
    }

    pub fn csv(csv: &'a mut CsvSink, limit: Option<usize>) -> Self {
        Self { target: Target::Csv(csv), room: limit.unwrap_or(usize::MAX), is_full: false }
    }

    /// How many more rows would make it full.
    pub fn wanted(&self) -> usize {
        self.room.saturating_add(1)
    }

    /// Whether it has had to drop a row. So a page that is full has a next one.
    pub fn is_full(&self) -> bool {
        self.is_full
    }

    pub async fn push(&mut self, row: R) -> Result<(), Problem> {
        self.is_full |= self.room == 0 || matches!(&self.target, Target::Page(page) if page.is_full());
        if self.is_full {
            return Ok(());
        }
        self.room -= 1;
        match &mut self.target {
            Target::Page(page) => page.push(row).await,
            Target::Csv(csv) => csv.row(&row).await?,
        }
        Ok(())
    }
}
