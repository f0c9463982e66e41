//! What differs from how it stood after an earlier commit: first the settings by key, then the movements as they came.

use futures_util::TryStreamExt;
use refold_api::ingest::{ChangeRow, ChangedContent};
use refold_engine::{Authority, Span, movement_change, settings_differ};
use refold_platform::http::{KeyFilter, Reply};
use refold_platform::{Problem, list};
use refold_protocol::{ChangeKind, Commit, Key, Name, Record, Settings};
use sqlx::PgConnection;

use super::output::Output;
use super::report::{Report, Vantage};
use crate::past;
use crate::store::changes::{self, Interval, RevisedMovement, RevisedSettings, Top};

/// The rows that one statement reads. Not all of them turn out to differ.
const MIN_ROWS: usize = 256;
const MAX_ROWS: usize = 10_001;

list!(ChangeList of ChangeRow, commit: i64);

pub struct Changes {
    pub filter: KeyFilter,
    pub period: Span,
}

impl Report for Changes {
    type Row = ChangeRow;
    /// A key's settings, or else a movement's commit and id.
    type Cursor = (Option<Key>, Option<(Commit, Name)>);

    fn columns(&self) -> Vec<&'static str> {
        vec![
            "change",
            "id",
            "document",
            "line",
            "item",
            "location",
            "then.revision",
            "then.type",
            "then.item",
            "then.location",
            "then.to_location",
            "then.occurred_at",
            "then.day",
            "then.quantity",
            "now.revision",
            "now.type",
            "now.item",
            "now.location",
            "now.to_location",
            "now.occurred_at",
            "now.day",
            "now.quantity",
            "now.source",
            "now.reference",
            "now.note",
            "then.opening",
            "then.threshold",
            "then.threshold_changes",
            "now.opening",
            "now.threshold",
            "now.threshold_changes",
            "commit",
            "committed_at",
            "sender",
            "override",
            "changeset",
        ]
    }

    fn cursor(row: &ChangeRow) -> Self::Cursor {
        match &row.id {
            Some(id) => (None, Some((row.receipt.commit, id.clone()))),
            None => (row.item.clone().zip(row.location.clone()).map(|(item, location)| Key { item, location }), None),
        }
    }

    async fn write(
        &mut self,
        db: &mut PgConnection,
        at: &Vantage,
        after: Option<Self::Cursor>,
        out: &mut Output<'_, ChangeRow>,
    ) -> Result<(), Problem> {
        past::require_all_records(db, &at.head).await?;
        let (after_key, after_movement) = after.unwrap_or_default();
        if after_movement.is_none() {
            self.write_settings(db, at, after_key, out).await?;
        }
        self.write_movements(db, at, after_movement, out).await
    }

    fn page(self, data: Vec<ChangeRow>, next: Option<String>, commit: Commit) -> Reply {
        Reply::ok(&ChangeList { data, next, commit })
    }
}

impl Changes {
    async fn write_settings(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        mut after: Option<Key>,
        out: &mut Output<'_, ChangeRow>,
    ) -> Result<(), Problem> {
        let interval = Interval { since: at.since, through: at.commit };
        while !out.is_full() {
            let mut rows = changes::settings(db, at.head.id, interval, &self.filter, after.as_ref(), MIN_ROWS);
            let mut read = 0;
            while let Some(revised) = rows.try_next().await? {
                read += 1;
                after = Some(revised.key.clone());
                if let Some(row) = settings_row(revised, self.period) {
                    out.push(row).await?;
                }
            }
            if read < MIN_ROWS {
                break;
            }
        }
        Ok(())
    }

    async fn write_movements(
        &self,
        db: &mut PgConnection,
        at: &Vantage,
        mut after: Option<(Commit, Name)>,
        out: &mut Output<'_, ChangeRow>,
    ) -> Result<(), Problem> {
        let interval = Interval { since: at.since, through: at.commit };
        while !out.is_full() {
            let limit = out.wanted().clamp(MIN_ROWS, MAX_ROWS);
            let mut rows =
                changes::movements(db, at.head.id, interval, &self.filter, self.period, after.as_ref(), limit);
            let mut read = 0;
            while let Some(revised) = rows.try_next().await? {
                read += 1;
                after = Some((revised.receipt.commit, revised.now.record.id.clone()));
                if let Some(row) = movement_row(revised) {
                    out.push(row).await?;
                }
            }
            if read < limit {
                break;
            }
        }
        Ok(())
    }
}

fn settings_row(revised: RevisedSettings, period: Span) -> Option<ChangeRow> {
    let RevisedSettings { key, then, now, receipt } = revised;
    if !settings_differ(then.as_ref().unwrap_or(&Settings::default()), &now, period) {
        return None;
    }
    Some(ChangeRow {
        change: ChangeKind::Settings,
        id: None,
        document: None,
        line: None,
        item: Some(key.item),
        location: Some(key.location),
        then: then.map(ChangedContent::Settings),
        now: ChangedContent::Settings(now),
        receipt,
    })
}

fn movement_row(revised: RevisedMovement) -> Option<ChangeRow> {
    let RevisedMovement { then, now, receipt } = revised;
    let change = movement_change(then.as_ref().map_or(Authority::Nothing, Top::authority), now.authority())?;
    let then = then.map(|top| top.record);
    let now = now.record;
    let key = now.keys().chain(then.iter().flat_map(Record::keys)).next();
    let (item, location) = key.map(|key| (key.item, key.location)).unzip();
    let (document, line) = now.id.as_line().unzip();
    let content = |record: Record| ChangedContent::Record(Box::new(record.into()));
    Some(ChangeRow {
        change,
        id: Some(now.id.clone()),
        document,
        line,
        item,
        location,
        then: then.map(content),
        now: content(now),
        receipt,
    })
}
