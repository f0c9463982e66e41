//! What a verification found, and the verdict that follows from it.

use std::fmt;

use refold_api::ingest::{AcceptedLoss, Conflict, Loss, Rerun};
use refold_protocol::{Commit, Key, LedgerName, Name, Position, Sequence};
use serde::Serialize;

use super::Target;
use super::compare::{Drift, keys_and_items};
use crate::show::{self, count, or_blank, plain};

/// The text shows this many of each kind of finding. JSON has more.
const SHOWN: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Error,
    Incomplete,
    Drift,
    Blocked,
    Qualified,
    Pass,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Error => 2,
            _ => 1,
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    pub verdict: Verdict,
    pub ledger: LedgerName,
    pub target: Target,
    /// `None` if none was reached.
    pub boundary: Option<Boundary>,
    pub counts: Counts,
    pub errors: Vec<String>,
    pub incomplete: Vec<String>,
    /// Records and settings that the ledger counted in, and no longer has.
    pub missing_history: i64,
    /// The commits whose records, settings or events are not all there.
    pub losses: Vec<Loss>,
    pub accepted_losses: Vec<AcceptedLoss>,
    /// Items that were not compared, because they still waited for the rerun that first values them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unvalued: Vec<Name>,
    pub drift: Vec<Drift>,
    pub blocked: Vec<Blocked>,
    pub conflicts: Vec<Conflict>,
    pub quarantined: i64,
    pub dead_reruns: Vec<Rerun>,
    /// What `--repair` did before this check.
    pub repairs: Vec<String>,
}

/// The moment that the verdict is about.
#[derive(Serialize)]
pub struct Boundary {
    pub commit: Commit,
    pub sequence: Sequence,
    /// The snapshot's own position.
    pub position: Position,
}

/// What the oracle was given, and what it derived.
#[derive(Default, Serialize)]
pub struct Counts {
    pub records: i64,
    pub settings: i64,
    pub keys: usize,
    pub balances: usize,
    pub alerts: usize,
    pub recoveries: usize,
    pub shortages: usize,
    /// In a ledger with valuation.
    #[serde(flatten)]
    pub valued: Option<ValueCounts>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct ValueCounts {
    pub items: usize,
    pub values: usize,
}

#[derive(Serialize)]
pub struct Blocked {
    #[serde(flatten)]
    pub key: Key,
    pub conflicts: Vec<Name>,
}

impl Report {
    pub(super) fn new(ledger: LedgerName, target: Target) -> Self {
        Self {
            verdict: Verdict::Error,
            ledger,
            target,
            boundary: None,
            counts: Counts::default(),
            errors: Vec::new(),
            incomplete: Vec::new(),
            missing_history: 0,
            losses: Vec::new(),
            accepted_losses: Vec::new(),
            unvalued: Vec::new(),
            drift: Vec::new(),
            blocked: Vec::new(),
            conflicts: Vec::new(),
            quarantined: 0,
            dead_reruns: Vec::new(),
            repairs: Vec::new(),
        }
    }

    pub(super) fn failed(ledger: LedgerName, target: Target, error: &anyhow::Error) -> Self {
        Self { errors: vec![format!("{error:#}")], ..Self::new(ledger, target) }
    }

    /// The first verdict that fits.
    pub(super) fn judged(self) -> Self {
        let fitting = [
            (!self.errors.is_empty(), Verdict::Error),
            (!self.incomplete.is_empty() || !self.unvalued.is_empty() || self.boundary.is_none(), Verdict::Incomplete),
            (!self.drift.is_empty(), Verdict::Drift),
            (!self.blocked.is_empty(), Verdict::Blocked),
            (self.quarantined > 0 || !self.dead_reruns.is_empty(), Verdict::Qualified),
        ];
        Self {
            verdict: fitting.into_iter().find(|(fits, _)| *fits).map_or(Verdict::Pass, |(_, verdict)| verdict),
            ..self
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.repairs.iter().try_for_each(|repair| writeln!(f, "Repair: {}", plain(repair)))?;
        let subject = if self.target == Target::View { "the view of ledger" } else { "the results of ledger" };
        write!(f, "{}  {subject} {}", format!("{:?}", self.verdict).to_uppercase(), self.ledger)?;
        if let Some(Boundary { commit, sequence, .. }) = self.boundary {
            let Counts { records, keys, balances, alerts, .. } = self.counts;
            let counts =
                [count(records, "record"), count(keys, "key"), count(balances, "balance"), count(alerts, "alert")];
            write!(f, " at commit {commit}, sequence {sequence}\n  checked: {}", counts.join(", "))?;
            if let Some(ValueCounts { items, values }) = self.counts.valued {
                write!(f, ", {}, {}", count(items, "item"), count(values, "value"))?;
            }
        }

        let conflict = |conflict: &Conflict| {
            let keys: Vec<_> = conflict.keys.iter().map(Key::to_string).collect();
            format!("revision {} of {} blocks {}", conflict.revision, conflict.id, keys.join(" and "))
        };
        let dead = |rerun: &Rerun| {
            format!("{} of {} at {}: {}", rerun.id, rerun.item, rerun.location, or_blank(rerun.error.as_ref()))
        };
        list(f, "error", self.errors.iter().cloned())?;
        list(f, "incomplete", self.incomplete.iter().cloned())?;
        list(f, "not valued yet", self.unvalued.iter().map(Name::to_string))?;
        let accepted = |accepted: &AcceptedLoss| format!("{} ({})", accepted.loss.detail, accepted.reason);
        list(f, "accepted loss", self.accepted_losses.iter().map(accepted))?;
        list(f, "conflict", self.conflicts.iter().map(conflict))?;
        list(f, "quarantine", (self.quarantined > 0).then(|| count(self.quarantined, "open record")).into_iter())?;
        list(f, "dead rerun", self.dead_reruns.iter().map(dead))?;
        if !self.drift.is_empty() {
            let row = |drift: &Drift| {
                let Drift { key, fact, day, expected, actual, .. } = drift;
                let [expected, actual] = [expected, actual].map(|value| value.clone().unwrap_or("(none)".into()));
                [key.item.to_string(), key.location.to_string(), or_blank(*day), (*fact).into(), expected, actual]
            };
            let table = show::table(
                ["item", "location", "first day", "fact", "expected", "actual"],
                self.drift.iter().take(SHOWN).map(row),
            );
            let items = self.drift.iter().filter(|drift| drift.is_of_item).count() as u64;
            write!(f, "\n  drift: {}\n{table}", keys_and_items(self.drift.len() as u64 - items, items))?;
        }
        Ok(())
    }
}

fn list(f: &mut fmt::Formatter<'_>, label: &str, findings: impl ExactSizeIterator<Item = String>) -> fmt::Result {
    let more = findings.len().saturating_sub(SHOWN);
    let mut lines = findings.take(SHOWN).chain((more > 0).then(|| format!("and {more} more; see --json")));
    lines.try_for_each(|line| write!(f, "\n  {label}: {}", plain(&line)))
}
