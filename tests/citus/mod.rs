//! What only a Citus cluster can show. These tests run with `--ignored`, on an installation that has the extension.

mod distributing;
mod outages;
mod rebalancing;
mod routing;

use crate::support::citus::Citus;
use crate::support::*;

async fn stack_on(db: &Database) -> Stack {
    Stack::on(db.clone(), [&db.url; 3], [&[], &[]]).await
}

/// Makes a ledger with one movement, and waits until the view has it.
async fn add_ledger(stack: &Stack, name: &str) {
    stack.ingest.on(name).send("PUT", "~", json!({})).await.ok();
    write_and_view(stack, name, "first").await;
}

async fn write_and_view(stack: &Stack, ledger: &str, id: &str) {
    let receipt = record(&format!("{id} 1 receipt BOLT 2026-01-01 1"));
    let written = stack.ingest.on(ledger).post("~/movements", receipt).await.ok();
    let path = format!("~/position?min_sequence={}", written["sequence"]);
    until("the view has it", async || stack.view.on(ledger).get(&path).await.status == 200).await;
}

/// For each worker, a ledger that has both its records and its view there.
async fn a_ledger_on_each_worker(citus: &Citus, stack: &Stack) -> [String; 2] {
    let mut found = [None, None];
    for number in 0.. {
        let name = format!("shop-{number}");
        add_ledger(stack, &name).await;
        let worker = citus.worker_of(&stack.db, "ledger", &name).await;
        if worker == citus.worker_of(&stack.db, "view", &name).await {
            found[worker] = Some(name);
        }
        if found.iter().all(Option::is_some) {
            break;
        }
    }
    found.map(Option::unwrap)
}

async fn passes(stack: &Stack, ledger: &str) {
    stack.verify(&["--ledger", ledger], "PASS").await;
}
