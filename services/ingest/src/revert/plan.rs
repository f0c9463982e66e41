//! Reads what a changeset touched, has the engine plan each thing, and cuts the plans into parts of one commit each.

use std::collections::HashMap;
use std::pin::pin;

use async_stream::try_stream;
use futures_util::{Stream, TryStreamExt};
use itertools::Itertools;
use refold_api::ingest::Changeset;
use refold_engine::{Author, Plan, Subject, Undo, Version, Weigh};
use refold_protocol::{ItemSettings, Key, MAX_RECORDS, Name, Record, Settings, Valuation};
use sqlx::PgConnection;

use crate::store::changesets::{self, Touched};
use crate::store::ledgers::Head;
use crate::store::{LedgerId, documents};

/// A part ends between two items once it has this many records, so that a key is put back in one step.
const ENOUGH_RECORDS: usize = MAX_RECORDS;
/// At these it ends in any case.
const MOST_RECORDS: usize = 2 * MAX_RECORDS;
const MOST_BYTES: usize = 12 << 20;

pub struct Planner<'a> {
    ledger: LedgerId,
    valuation: Option<Valuation>,
    changeset: Changeset,
    reverts: HashMap<Name, Name>,
    reason: &'a str,
}

#[derive(Default)]
pub struct Part {
    pub undos: Vec<Undo>,
    pub changed: Vec<Subject>,
}

impl<'a> Planner<'a> {
    pub async fn new(db: &mut PgConnection, head: &Head, changeset: Changeset, reason: &'a str) -> sqlx::Result<Self> {
        let reverts = changesets::reverts(db, head.id).await?;
        Ok(Self { ledger: head.id, valuation: head.valuation(), changeset, reverts, reason })
    }

    pub fn parts(&self, db: &mut PgConnection) -> impl Stream<Item = sqlx::Result<Part>> {
        try_stream! {
            let mut part = Part::default();
            let mut records = 0;
            let mut bytes = 0;
            let mut last_item = None;
            let mut plans = pin!(self.plans(db));
            while let Some((item, plan)) = plans.try_next().await? {
                let is_next_item = item.is_none() || item != last_item;
                if records >= ENOUGH_RECORDS && is_next_item || records >= MOST_RECORDS || bytes >= MOST_BYTES {
                    yield std::mem::take(&mut part);
                    records = 0;
                    bytes = 0;
                }
                last_item = item;
                match plan {
                    Plan::Leave => {}
                    Plan::ChangedSince(subject) => {
                        bytes += size_of::<Subject>();
                        part.changed.push(subject);
                    }
                    Plan::PutBack(undo) => {
                        records += undo.size();
                        bytes += undo.weight();
                        part.undos.push(undo);
                    }
                }
            }
            yield part;
        }
    }

    /// Each with the item that it is sorted under.
    fn plans(&self, db: &mut PgConnection) -> impl Stream<Item = sqlx::Result<(Option<Name>, Plan)>> {
        try_stream! {
            let contents = changesets::documents(db, self.ledger, &self.changeset).await?;
            for of_document in contents.chunk_by(|one, next| one.id == next.id) {
                yield (None, self.plan_document(db, of_document).await?);
            }
            let records = changesets::records(db, self.ledger, &self.changeset);
            for await versions in runs(records, |one, next| one.id == next.id) {
                yield self.plan_movement(versions?);
            }
            let settings = changesets::settings(db, self.ledger, &self.changeset);
            for await versions in runs(settings, |one, next| one.0 == next.0) {
                yield (None, self.plan_settings(versions?));
            }
            if let Some(valuation) = self.valuation {
                let settings = changesets::item_settings(db, self.ledger, &self.changeset);
                for await versions in runs(settings, |one, next| one.0 == next.0) {
                    yield (None, self.plan_item(versions?, valuation));
                }
            }
        }
    }

    async fn plan_document(&self, db: &mut PgConnection, contents: &[documents::ContentId]) -> sqlx::Result<Plan> {
        let mut versions = Vec::new();
        for stored in documents::read(db, self.ledger, contents).await? {
            let author = self.author(stored.receipt.changeset.as_ref());
            versions.push(Version { content: documents::content(stored)?, author });
        }
        Ok(Plan::of_document(&versions, self.reason))
    }

    fn plan_movement(&self, touched: Vec<Touched<Record>>) -> (Option<Name>, Plan) {
        let item = touched[0].item.clone();
        let version = |it: Touched<Record>| Version { author: self.author(it.changeset.as_ref()), content: it.content };
        (item, Plan::of_movement(&touched.into_iter().map(version).collect_vec(), self.reason))
    }

    fn plan_settings(&self, touched: Vec<Touched<(Key, Settings)>>) -> Plan {
        let key = touched[0].content.0.clone();
        Plan::of_settings(key, &self.versions_of_settings(touched))
    }

    fn plan_item(&self, touched: Vec<Touched<(Name, ItemSettings)>>, valuation: Valuation) -> Plan {
        let item = touched[0].content.0.clone();
        Plan::of_item(item, &self.versions_of_settings(touched), &ItemSettings::default_in(valuation))
    }

    fn versions_of_settings<K, T>(&self, touched: Vec<Touched<(K, T)>>) -> Vec<Version<T>> {
        let version =
            |it: Touched<(K, T)>| Version { author: self.author(it.changeset.as_ref()), content: it.content.1 };
        touched.into_iter().map(version).collect()
    }

    fn author(&self, changeset: Option<&Name>) -> Author {
        let own = &self.changeset.name;
        match changeset.and_then(|name| self.reverts.get(name)) {
            _ if changeset == Some(own) => Author::Changeset,
            Some(reverted) if reverted == own => Author::OwnRevert,
            Some(_) => Author::OtherRevert,
            None => Author::Other,
        }
    }
}

/// Gathers the adjacent versions of each thing.
fn runs<T>(
    versions: impl Stream<Item = sqlx::Result<Touched<T>>>,
    is_same_thing: fn(&T, &T) -> bool,
) -> impl Stream<Item = sqlx::Result<Vec<Touched<T>>>> {
    try_stream! {
        let mut run: Vec<Touched<T>> = Vec::new();
        for await version in versions {
            let version = version?;
            if run.last().is_some_and(|last| !is_same_thing(&last.content, &version.content)) {
                yield std::mem::take(&mut run);
            }
            run.push(version);
        }
        if !run.is_empty() {
            yield run;
        }
    }
}
