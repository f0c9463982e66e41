//! The changesets that commands name, so that a run can be undone.

use refold_api::ServiceName::Ingest;
use refold_api::ingest::Changeset;
use refold_protocol::{Instant, Name};

use crate::client::{ApiError, Client};

/// Such as `import-20260131-093000-5f3a`. Names of one command sort by their time, which is UTC.
pub fn new_name(command: &str) -> Name {
    let time = Instant::now().timestamp().strftime("%Y%m%d-%H%M%S");
    let random = rand::random::<u16>();
    Name::stored(&format!("{command}-{time}-{random:04x}"))
}

/// False if the writes under that name brought nothing new.
pub async fn exists(client: &Client, name: &Name) -> Result<bool, ApiError> {
    let found: Vec<Changeset> = client.get(Ingest, "/changesets").query("name", name).first(1).await?;
    Ok(!found.is_empty())
}

pub fn announcement(name: &Name) -> String {
    format!("Stored as changeset {name}, which `refold revert` can undo.")
}
