//! The month-end reports. Each writes its rows in order to an [`Output`], which is one page of JSON or a stream of CSV.
//!
//! The summary, the card and the counts all post a key's movements to an account, in `books`.
//! Whatever is in money comes from `values`, and what has changed of that from `restated`.

mod batches;
mod books;
mod card;
mod change_rows;
mod changes;
mod counts;
mod items;
mod journal;
mod locks;
mod output;
mod report;
mod restated;
mod summary;
mod values;

pub use card::{Card, CardList};
pub use changes::{ChangeList, Changes};
pub use counts::{CountList, Counts};
pub use items::{ItemList, Items, ValueList, Values};
pub use journal::{Journal, JournalList};
pub use locks::{LockList, Locks};
pub use output::Output;
pub use report::{Report, Vantage};
pub use summary::{Summaries, SummaryList};
