//! Holds the entries against what the ledger has under their ids, before anything is sent.

use std::collections::HashMap;

use anyhow::ensure;
use refold_api::ingest::{Ledger, MAX_LOOKUP_IDS, MovementState};
use refold_protocol::{Day, Instant, Name, Outcome};
use refold_tabular::DoubtKind;

use super::Import;
use super::doubts::Examples;
use super::entry::{Entry, Kind};
use super::report::Report;
use super::standing::{self, Standing};
use super::target::Target;
use crate::show::count;
use crate::sorter::Sorter;

pub const RENUMBER: &str =
    "--set revision= --revision auto leaves the file's revision column out, and the ledger numbers the rows";

/// So many moved movements are a doubt even where most stay.
const MANY: u64 = 20;

/// Both are in the order of sending.
pub struct Plan {
    pub entries: Sorter<Entry>,
    /// Those of them that may be stale, or meet a conflict, the period lock or the policy.
    pub suspects: Sorter<Entry>,
}

pub struct Comparison<'a> {
    import: &'a Import,
    target: Option<&'a Target>,
    batch: Vec<Entry>,
    plan: Plan,
    /// How many rows have the id of a stored movement.
    matched: u64,
    moved: Examples,
    left_over: Examples,
    taken_over: Examples,
    lost_prices: Examples,
    refused: u64,
}

impl<'a> Comparison<'a> {
    pub fn new(import: &'a Import, target: Option<&'a Target>) -> Self {
        Self {
            import,
            target,
            batch: Vec::new(),
            plan: Plan { entries: Sorter::new(Entry::by_history), suspects: Sorter::new(Entry::by_history) },
            matched: 0,
            moved: Examples::default(),
            left_over: Examples::default(),
            taken_over: Examples::default(),
            lost_prices: Examples::default(),
            refused: 0,
        }
    }

    /// Takes the entries by id.
    pub async fn push(&mut self, entry: Entry, report: &mut Report) -> anyhow::Result<()> {
        if self.batch.len() == MAX_LOOKUP_IDS {
            self.compare_batch(Some(&entry.id), report).await?;
        }
        self.batch.push(entry);
        Ok(())
    }

    pub async fn finish(mut self, report: &mut Report) -> anyhow::Result<Plan> {
        self.compare_batch(None, report).await?;
        if self.moved.count >= MANY || self.moved.count >= 2 && self.moved.count * 2 > self.matched {
            let cause = format!(
                "{} would move to other days, as when ids start again each month",
                count(self.moved.count, "stored movement")
            );
            let advice = "if they are new movements, keep them apart with --id-prefix, or give --auto-id".into();
            report.doubts.extend(self.moved.into_doubt(DoubtKind::MovedDays, cause, advice));
        }
        let cause = format!(
            "{} with fewer lines than are stored, whose old last line would go on counting",
            count(self.left_over.count, "id")
        );
        let advice = "cancel those lines; --sync does, if they were stored with its --source".into();
        report.doubts.extend(self.left_over.into_doubt(DoubtKind::FewerLines, cause, advice));
        let cause =
            format!("{} would be amended with a source on one side only", count(self.taken_over.count, "movement"));
        let advice =
            "if the feeds only share their numbers, give --id-prefix; if these are corrections, --take-over".into();
        report.doubts.extend(self.taken_over.into_doubt(DoubtKind::OtherSource, cause, advice));
        let cause = format!("{} would be amended to have no price", count(self.lost_prices.count, "priced receipt"));
        let advice = "put the prices in the file, or name their column with --column unit_cost=HEADER".into();
        report.doubts.extend(self.lost_prices.into_doubt(DoubtKind::LostPrices, cause, advice));
        ensure!(self.refused == 0, "{} that the ledger has otherwise, so nothing was sent", count(self.refused, "row"));
        Ok(self.plan)
    }

    async fn compare_batch(&mut self, next_id: Option<&str>, report: &mut Report) -> anyhow::Result<()> {
        let batch = std::mem::take(&mut self.batch);
        let Some(Target { ledger, .. }) = self.target else { return Ok(()) };
        let has_id = |entry: &&Entry| !matches!(entry.kind, Kind::Settings | Kind::Invalid | Kind::Stored);
        let standings = self.look_up(batch.iter().filter(has_id).map(|entry| &entry.id)).await?;
        self.find_left_over(&batch, &standings, report).await?;

        let mut batch = batch.into_iter().peekable();
        while let Some(mut entry) = batch.next() {
            let standing = standings.get(&entry.id).filter(|_| has_id(&&entry));
            // Of an id's several revisions, only the highest says how it will stand.
            let is_last = batch.peek().map(|next| next.id.as_str()).or(next_id) != Some(&entry.id);
            if entry.kind == Kind::Nothing && standing.is_none_or(|it| it.state == MovementState::Cancelled) {
                continue;
            }
            if let Some(standing) = standing.filter(|_| is_last) {
                self.matched += u64::from(standing.day.is_some());
                if standing.applies(&entry) && !self.is_other_feeds_twin(&entry, standing) && ledger.blocked_keys == 0 {
                    report.note_unchanged(ledger);
                    continue;
                }
                self.judge(&mut entry, standing, report);
            }
            if is_last && is_suspect(self.import, ledger, &entry, standing) {
                self.plan.suspects.push(entry.clone())?;
            }
            self.plan.entries.push(entry)?;
        }
        Ok(())
    }

    /// For a row whose id is stored.
    fn judge(&mut self, entry: &mut Entry, standing: &Standing, report: &mut Report) {
        let is_changed = standing.content != Some(entry.content);
        let is_higher = entry.revision.is_none_or(|revision| revision > standing.revision);
        if let Some(cause) =
            self.refusal(entry, standing, is_higher).filter(|_| is_changed || self.is_other_feeds_twin(entry, standing))
        {
            self.refused += 1;
            return report.bad_entry(entry.place, "id", cause);
        }
        // An export that was edited still has the revisions that it was exported with.
        let is_edited = entry.revision == Some(standing.revision) && self.import.on_conflict == "reject";
        if self.import.takes_next_revision() && (is_edited || !is_higher && !is_changed) {
            entry.revision = None;
        }
        let amends = is_higher || entry.revision.is_none();
        let is_content_known = standing.content.is_some();
        let is_of_other_source = entry.source != standing.source && standing.day.is_some() && !self.import.take_over;
        if amends && is_changed && is_content_known && is_of_other_source {
            let source = standing.source.as_ref().map_or("no source".into(), |source| format!("{source:?}"));
            self.taken_over.add(|| format!("{}, on {}, is stored from {source}", entry.id, report.place(entry.place)));
        }
        if amends && standing.has_price && entry.is_unpriced_receipt {
            self.lost_prices.add(|| format!("{}, on {}", entry.id, report.place(entry.place)));
        }
        if let Some(day) = standing.day.filter(|day| amends && !entry.is_cancel() && *day != entry.order.1) {
            self.moved
                .add(|| format!("{}, on {}: from {day} to {}", entry.id, report.place(entry.place), entry.order.1));
        }
    }

    /// Two feeds without ids may each have an equal movement.
    fn is_other_feeds_twin(&self, entry: &Entry, standing: &Standing) -> bool {
        self.import.auto_id
            && entry.source.as_ref().zip(standing.source.as_ref()).is_some_and(|(own, other)| own != other)
    }

    fn refusal(&self, entry: &Entry, standing: &Standing, is_higher: bool) -> Option<String> {
        let id = &entry.id;
        if let Some((own, other)) = entry.source.as_ref().zip(standing.source.as_ref())
            && own != other
            && !self.import.take_over
        {
            return Some(format!(
                "{id} is stored from the source {other:?}, and this row is from {own:?}; \
                 keep the feeds apart with --id-prefix, or give --take-over"
            ));
        }
        let is_back = standing.has_vanished && !is_higher && !entry.is_cancel();
        is_back.then(|| {
            let revision = standing.revision;
            format!("--sync cancelled {id} at revision {revision}, so this row would stay cancelled; {RENUMBER}")
        })
    }

    /// Where a numbered id is stored, so may be one more line of it than the file has.
    async fn find_left_over(
        &mut self,
        batch: &[Entry],
        standings: &HashMap<String, Standing>,
        report: &Report,
    ) -> anyhow::Result<()> {
        let stored = batch.iter().filter(|entry| standings.contains_key(&entry.id));
        let further = self.look_up(stored.clone().filter_map(|entry| entry.next_id.as_ref())).await?;
        for entry in stored {
            if let Some((id, standing)) = entry.next_id.as_ref().and_then(|id| further.get_key_value(id))
                && standing.state != MovementState::Cancelled
                && !self.import.syncs(standing.source.as_deref(), standing.day)
            {
                self.left_over.add(|| format!("{id} is stored, but its lines end on {}", report.place(entry.place)));
            }
        }
        Ok(())
    }

    async fn look_up(&self, ids: impl Iterator<Item = &String>) -> anyhow::Result<HashMap<String, Standing>> {
        let Some(target) = self.target.filter(|target| target.ledger.commit > 0) else { return Ok(HashMap::new()) };
        let ids: Vec<_> = ids.filter_map(|id| Name::id(id).ok()).collect();
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        standing::look_up(&target.client, ids, self.import.sends_documents()).await
    }
}

impl Report {
    fn note_unchanged(&mut self, ledger: &Ledger) {
        *self.outcomes.entry(Outcome::Duplicate).or_default() += 1;
        self.unchanged += 1;
        self.commit = Some(ledger.commit);
        self.sequence = Some(ledger.sequence);
    }
}

/// The ledger has the last word on these, in a dry run.
fn is_suspect(import: &Import, ledger: &Ledger, entry: &Entry, standing: Option<&Standing>) -> bool {
    // Below a cancel lies every row of a file that was reverted, and those pass.
    let may_be_outranked = standing.zip(entry.revision).is_some_and(|(standing, own)| {
        own == standing.revision || own < standing.revision && standing.state != MovementState::Cancelled
    });
    // The other lines of a document, or the other contents of a conflict, may have earlier days.
    let stored_day = standing.and_then(|it| if it.content.is_some() { it.day } else { Some(Day::FIRST) });
    let first_day = stored_day.unwrap_or(Day::LAST).min(entry.order.1);
    let may_be_locked = ledger.closed_through.is_some_and(|locked| first_day <= locked);
    let is_ahead = || entry.kind == Kind::Document || entry.order.1 > ledger.time_zone.day_of(Instant::now());
    let may_break_policy = ledger.policy.known_keys_only || ledger.policy.max_days_ahead.is_some() && is_ahead();
    let may_be_refused = (may_be_locked || may_break_policy) && import.override_reason.is_none();
    entry.kind != Kind::Invalid && (may_be_outranked || may_be_refused)
}
