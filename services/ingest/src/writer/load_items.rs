//! Step 1, for the items of a ledger that values its stock.

use futures_util::TryStreamExt;
use refold_engine::{Abort, HistoryWanted, ItemHistory, ItemLog, Loaded, Needs, Published};
use refold_protocol::Name;
use sqlx::PgConnection;

use super::failure::Failure;
use super::session::Session;
use crate::store::ledgers::Head;
use crate::store::published::{self, Trail};
use crate::store::{item_settings, items};

/// Of the items whose settings one commit changes. A short request can name many that have long lists.
const MAX_STORED_REVALUATIONS: usize = 250_000;

pub async fn load_items(session: &mut Session<'_>, needs: &Needs<'_>, loaded: &mut Loaded) -> Result<(), Failure> {
    let mut uncached = Vec::new();
    for wanted in &needs.item_tails {
        match session.cached_item_tail(&wanted.item).filter(|tail| tail.page(wanted.from).is_some()) {
            Some(tail) => loaded.item_tails.push((wanted.item.clone(), tail)),
            None => uncached.push(wanted),
        }
    }
    let (db, head) = session.reader();
    loaded.item_tails.extend(items::tails(db, head.id, &uncached).await?);
    if !needs.item_logs.is_empty() {
        loaded.item_logs = logs(db, head, &needs.item_logs).await?;
    }
    for wanted in &needs.item_histories {
        loaded.item_histories.push((wanted.item.clone(), history(db, head, wanted).await?));
    }
    Ok(())
}

async fn logs(db: &mut PgConnection, head: &Head, items: &[&Name]) -> Result<Vec<(Name, ItemLog)>, Failure> {
    let mut logs = Vec::with_capacity(items.len());
    let mut revaluations = 0;
    let mut rows = item_settings::logs(db, head.id, items);
    while let Some((item, log)) = rows.try_next().await? {
        revaluations += log.settings.as_ref().map_or(0, |settings| settings.revaluations.len());
        if revaluations > MAX_STORED_REVALUATIONS {
            return Err(Abort::TooManyRevaluations(MAX_STORED_REVALUATIONS).into());
        }
        logs.push((item, log));
    }
    Ok(logs)
}

async fn history(db: &mut PgConnection, head: &Head, wanted: &HistoryWanted) -> Result<ItemHistory, Failure> {
    let mut history = items::history(db, head.id, &wanted.item).await?;
    if wanted.published {
        let trail = Trail::of_item(db, head, &wanted.item).await?;
        let (facts, gaps) = published::item_facts(db, head.id, &trail, head.commit).await?;
        gaps.check()?;
        let untrue = published::untrue_commits(db, head.id, trail.subject(), &gaps).await?;
        history.published = Some(Published { facts, lacks_events: untrue.contains(&head.commit) });
    }
    Ok(history)
}
