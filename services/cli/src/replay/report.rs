//! What a replay did and found, and the verdict that follows from it.

use std::fmt;

use refold_protocol::{Commit, Day, Key, LedgerName};
use serde::Serialize;

use crate::show::{self, count, or_blank, plain};
use crate::verify::{Drift, Verdict, keys_and_items};

/// The text shows this many differences.
const SHOWN: usize = 50;
/// JSON lists this many.
const LISTED: usize = 10_000;

#[derive(Serialize)]
pub struct Report {
    pub verdict: Verdict,
    ledger: LedgerName,
    into: LedgerName,
    /// The original's commit that the verdict is about. `None` if none was reached.
    pub through: Option<Commit>,
    pub counts: Counts,
    pub errors: Vec<String>,
    pub incomplete: Vec<String>,
    differences: Vec<Difference>,
}

/// What was sent, and what was compared.
#[derive(Default, Serialize)]
pub struct Counts {
    /// The original's commits that stored a record or a setting.
    pub commits: u64,
    /// Without the lines of documents.
    pub records: i64,
    pub documents: i64,
    pub settings: i64,
    pub keys: u64,
    pub balances: u64,
    pub blocked_keys: u64,
    pub differing_keys: u64,
    /// If the original has valuation.
    #[serde(flatten)]
    pub valued: Option<ValueCounts>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct ValueCounts {
    pub items: u64,
    pub values: u64,
    /// Not compared: the original had yet to value them.
    pub unvalued_items: u64,
    pub differing_items: u64,
}

/// The first fact of a key or an item on which the two ledgers disagree.
#[derive(Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub key: Key,
    pub fact: &'static str,
    pub day: Option<Day>,
    /// `None` where there is no such fact.
    pub original: Option<String>,
    pub replayed: Option<String>,
}

impl Report {
    pub fn new(ledger: LedgerName, into: LedgerName) -> Self {
        Self {
            verdict: Verdict::Error,
            ledger,
            into,
            through: None,
            counts: Counts::default(),
            errors: Vec::new(),
            incomplete: Vec::new(),
            differences: Vec::new(),
        }
    }

    /// What is expected is the new ledger's side.
    pub fn note(&mut self, Drift { key, is_of_item, fact, day, expected, actual }: Drift) {
        if is_of_item {
            self.counts.valued.get_or_insert_default().differing_items += 1;
        } else {
            self.counts.differing_keys += 1;
        }
        if self.differences.len() < LISTED {
            self.differences.push(Difference { key, fact, day, original: actual, replayed: expected });
        }
    }

    pub fn judge(&mut self) {
        self.verdict = if !self.errors.is_empty() {
            Verdict::Error
        } else if !self.incomplete.is_empty() {
            Verdict::Incomplete
        } else if !self.differences.is_empty() {
            Verdict::Drift
        } else {
            Verdict::Pass
        };
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = format!("{:?}", self.verdict).to_uppercase();
        write!(f, "{verdict}  the replay of ledger {} into {}", self.ledger, self.into)?;
        if let Some(commit) = self.through {
            write!(f, ", through commit {commit}")?;
        }
        let Counts { commits, records, documents, settings, keys, balances, differing_keys, .. } = self.counts;
        let ValueCounts { items, values, unvalued_items, differing_items } = self.counts.valued.unwrap_or_default();
        if matches!(self.verdict, Verdict::Pass | Verdict::Drift) {
            let mut sent = vec![count(commits, "commit"), count(records, "record"), count(settings, "setting")];
            if documents > 0 {
                sent.push(count(documents, "document"));
            }
            write!(f, "\n  sent: {}", sent.join(", "))?;
            write!(f, "\n  compared: {}, {}", count(keys, "key"), count(balances, "balance"))?;
            if self.counts.valued.is_some() {
                write!(f, ", {}, {}", count(items, "item"), count(values, "value"))?;
            }
            if unvalued_items > 0 {
                write!(f, "\n  not compared: {} that the original had yet to value", count(unvalued_items, "item"))?;
            }
        }
        for error in &self.errors {
            write!(f, "\n  error: {}", plain(error))?;
        }
        for finding in &self.incomplete {
            write!(f, "\n  incomplete: {finding}; nothing was sent")?;
        }
        if differing_keys + differing_items > 0 {
            let header = ["item", "location", "first day", "fact", "original", "replayed"];
            let table = show::table(header, self.differences.iter().take(SHOWN).map(Difference::row));
            write!(f, "\n  drift: {}\n{table}", keys_and_items(differing_keys, differing_items))?;
        }
        Ok(())
    }
}

impl Difference {
    fn row(&self) -> [String; 6] {
        let or_none = |value: &Option<String>| value.clone().unwrap_or("(none)".into());
        [
            self.key.item.to_string(),
            self.key.location.to_string(),
            or_blank(self.day),
            self.fact.into(),
            or_none(&self.original),
            or_none(&self.replayed),
        ]
    }
}
