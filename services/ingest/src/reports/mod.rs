//! The month-end reports. Each writes its rows in order to an [`Output`], which is one page of JSON or a stream of CSV.
//!
//! The summary, the card and the counts all post a key's movements to an account, in `books`.

mod batches;
mod books;
mod card;
mod changes;
mod counts;
mod locks;
mod output;
mod report;
mod summary;

pub use card::{Card, CardList};
pub use changes::{ChangeList, Changes};
pub use counts::{CountList, Counts};
pub use locks::{LockList, Locks};
pub use output::Output;
pub use report::{Report, Vantage};
pub use summary::{Summaries, SummaryList};
