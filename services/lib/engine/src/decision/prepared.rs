//! What a decision comes to: a commit as a value, or the reason why there can be none.

use refold_protocol::{Day, Key, Name, Sequence, outbox};

use crate::admission::{NewDocument, NewItemSettings, NewRecord, NewSettings};
use crate::damage::{Damage, Missing};
use crate::page::{Page, PageNumber};
use crate::request::{Judged, Refusal};
use crate::tail::{KeyRow, Tail};
use crate::valuation::{ItemPage, ItemRow, ItemTail};
use crate::weight::Weigh;

#[derive(Debug, Default)]
pub struct Prepared {
    /// One for each request.
    pub verdicts: Vec<Result<Accepted, Refusal>>,
    /// False if the requests brought nothing new. Then there is nothing to store.
    pub is_commit: bool,
    /// Ids that were taken to be new without looking. If one is not, this commit is wrong and must not be stored.
    pub assumed_new_ids: Vec<Name>,

    pub rows: Rows,
    pub outbox: Vec<outbox::Row>,
    pub rebuilds: Vec<Rebuild>,

    /// The ledger's last sequence and its blocked keys, after the commit.
    pub sequence: Sequence,
    pub blocked_keys: i64,
    /// How many the commit adds.
    pub records: usize,
    pub settings: usize,

    /// The tail of each key that the commit touched, as it leaves it. Sorted by key.
    pub tails: Vec<(Key, Tail)>,
    pub item_tails: Vec<(Name, ItemTail)>,
    /// There were too many to keep them all, so any tail from before this commit may be out of date.
    pub lacks_tails: bool,
    pub days_folded: usize,
    /// The first day on which a fact changes.
    pub first_day_changed: Option<Day>,
    /// It restates what lost events had said.
    pub heals: bool,
}

impl Prepared {
    pub(super) fn at(sequence: Sequence, blocked_keys: i64) -> Self {
        Self { sequence, blocked_keys, ..Self::default() }
    }
}

/// A request that was taken.
#[derive(Debug, Default, PartialEq)]
pub struct Accepted {
    /// One for each of its valid records or documents.
    pub judged: Vec<Judged>,
    /// The blocked keys that it names, itself or by any revision of its ids. Sorted.
    pub blocked: Vec<Key>,
}

/// A commit's input and results.
#[derive(Debug, Default)]
pub struct Rows {
    pub records: Vec<NewRecord>,
    pub documents: Vec<NewDocument>,
    pub settings: Vec<NewSettings>,
    pub keys: Vec<(Key, KeyRow)>,
    pub pages: Vec<(Key, Page)>,
    pub emptied_pages: Vec<(Key, PageNumber)>,
    pub item_settings: Vec<NewItemSettings>,
    pub items: Vec<(Name, ItemRow)>,
    pub item_pages: Vec<(Name, ItemPage)>,
    /// By their last days.
    pub dropped_item_pages: Vec<(Name, Day)>,
}

impl Rows {
    pub fn is_empty(&self) -> bool {
        self.owned() == 0
    }
}

impl Weigh for Rows {
    fn owned(&self) -> usize {
        let input = self.records.owned() + self.documents.owned() + self.settings.owned() + self.item_settings.owned();
        let of_keys = self.keys.owned() + self.pages.owned() + self.emptied_pages.owned();
        let of_items = self.items.owned() + self.item_pages.owned() + self.dropped_item_pages.owned();
        input + of_keys + of_items
    }
}

/// A rebuild to queue with the commit.
#[derive(Debug, PartialEq)]
pub enum Rebuild {
    /// Of a key whose double entry the commit cancels.
    AfterDuplicate { key: Key, from: Day },
    /// Of a key whose conflicts the commit ends, and has no room to unblock.
    ToUnblock(Key),
}

/// Why no request of a group can be committed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Abort {
    #[error("this would restate more than {0} facts; send it in smaller requests")]
    TooMuchWork(usize),
    #[error("this would replace more than {0} stored lines of documents; send it in smaller requests")]
    TooManyLines(usize),
    #[error("this would replace more than {0} stored revaluations; send it in smaller requests")]
    TooManyRevaluations(usize),
    #[error("would bring an amount of the item {0:?} to 10^21 or more on {1}, which is too large to hold")]
    TooLarge(Name, Day),
    #[error("would bring the opening value of the item {0:?} to 10^21 or more, which is too large to hold")]
    OpeningTooLarge(Name),
    #[error("{0}: {1}")]
    Damaged(Key, Damage),
    #[error("{0}: {1}")]
    DamagedItem(Name, Damage),
    #[error(transparent)]
    Missing(#[from] Missing),
}
