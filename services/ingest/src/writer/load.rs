//! Step 1: load what the engine needs. An empty list costs no query.

use itertools::Itertools;
use refold_engine::{Abort, History, Loaded, Needs, Tail};
use refold_protocol::{Document, Key, KeyState, MAX_RECORDS, Name, Revision};
use sqlx::PgConnection;

use super::failure::Failure;
use super::load_items::load_items;
use super::session::Session;
use crate::store::ledgers::Head;
use crate::store::{changesets, documents, keys, losses, published, quarantine, records, settings};

/// Of the documents that one commit replaces. A short request can name many long ones.
const MAX_STORED_LINES: usize = 3 * MAX_RECORDS;

pub async fn load(session: &mut Session<'_>, needs: &Needs<'_>) -> Result<Loaded, Failure> {
    let mut loaded = Loaded { tails: tails(session, &needs.tails).await?, ..Loaded::default() };
    load_items(session, needs, &mut loaded).await?;
    let (db, head) = session.reader();

    loaded.documents = stored_documents(db, head, &needs.documents).await?;
    loaded.revisions = records::revisions(db, head.id, &needs.revisions_with(&loaded.documents)).await?;
    if needs.reverted {
        let movements = loaded.revisions.iter().map(|record| &record.id).dedup().collect_vec();
        let documents = loaded.documents.iter().map(|document| &document.header.id).dedup().collect_vec();
        let reverted = changesets::reverted(db, head.id, &movements, &documents).await?;
        (loaded.reverted_movements, loaded.reverted_documents) = reverted;
    }
    loaded.legs = records::legs(db, head.id, &needs.legs).await?;
    loaded.mentions = records::mentions(db, head.id, &needs.mentions).await?;
    loaded.quarantined = quarantine::known(db, head.id, &needs.quarantined).await?;
    if let Some(id) = needs.neighbours {
        loaded.neighbours = records::neighbours(db, head.id, id).await?;
    }
    for wanted in &needs.conflicts {
        loaded.conflicts.push((wanted.key.clone(), records::next_conflicts(db, head.id, wanted).await?));
    }
    for key in &needs.histories {
        loaded.histories.push((key.clone(), history(db, head, key).await?));
    }
    if needs.census {
        loaded.census = losses::census(db, head.id).await?;
    }
    Ok(loaded)
}

/// One document is always read, so that its conflict can be ended.
async fn stored_documents(
    db: &mut PgConnection,
    head: &Head,
    wanted: &[(&Name, Revision)],
) -> Result<Vec<Document>, Failure> {
    let contents = documents::wanted(db, head.id, wanted).await?;
    let lines: usize = contents.iter().map(|content| content.lines as usize).sum();
    if lines > MAX_STORED_LINES && !contents.iter().map(|content| &content.id).all_equal() {
        return Err(Abort::TooManyLines(MAX_STORED_LINES).into());
    }
    let stored = documents::read(db, head.id, &contents).await?;
    Ok(stored.into_iter().map(documents::content).try_collect()?)
}

/// From the cache where it serves, and otherwise from the database.
async fn tails(session: &mut Session<'_>, wanted: &[(Key, usize)]) -> sqlx::Result<Vec<(Key, Tail)>> {
    let mut tails = Vec::with_capacity(wanted.len());
    let mut uncached = Vec::new();
    for (key, pages) in wanted {
        match session.cached_tail(key, *pages) {
            Some(tail) => tails.push((key.clone(), tail)),
            None => uncached.push((key.clone(), *pages)),
        }
    }
    let (db, head) = session.reader();
    tails.extend(keys::tails(db, head.id, &uncached).await?);
    Ok(tails)
}

async fn history(db: &mut PgConnection, head: &Head, key: &Key) -> Result<History, Failure> {
    let (published, gaps) = published::facts(db, head.id, key, head.commit).await?;
    gaps.check()?;
    let lacks_events = published::untrue_commits(db, head.id, key, &gaps).await?.contains(&head.commit);

    let settings = settings::latest(db, head.id, key).await?;
    let contested = records::contested(db, head.id, key).await?;
    let conflicts = contested.into_iter().map(|(id, _)| id).dedup().collect();
    Ok(History { recorded: KeyState::new(settings, conflicts, None), published, lacks_events })
}
