//! Drops a deleted ledger from the view. The news may come twice, or after a later ledger has taken the name.

use refold_migrations::VIEW;
use refold_platform::access::REFRESH;
use refold_platform::tokens;
use refold_protocol::Deletion;

use crate::state::Consumer;
use crate::store::{deletions, ledgers};

pub async fn delete(consumer: &Consumer, deletion: &Deletion) -> sqlx::Result<()> {
    let name = &deletion.ledger;
    let mut transaction = consumer.writes.begin().await?;
    deletions::lock_name(&mut transaction, name).await?;
    deletions::record(&mut transaction, deletion).await?;
    if let Some(ledger) = ledgers::lock(&mut transaction, name).await?
        && ledger.progress.highest().epoch < deletion.next_epoch
    {
        deletions::drop_ledger(&mut transaction, ledger.id).await?;
    }
    tokens::revoke_confined(&mut *transaction, VIEW, name, deletion.deleted_at).await?;
    transaction.commit().await?;
    consumer.reached.send_modify(|reached| _ = reached.remove(name));
    consumer.sweep_due.notify_one();

    // The reply lets a new ledger's batches come, so every replica must have read the tokens again by then.
    tokio::time::sleep(REFRESH * 2).await;
    Ok(())
}
