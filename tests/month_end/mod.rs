//! The month-end reports: summary, card, counts, changes and locks.

mod changes;
mod damage;
mod exports;
mod figures;

use crate::support::*;

const JANUARY: &str = "from=2026-01-01&to=2026-01-31";
const BOLT: &str = "item=BOLT&location=main";
const FIGURES: &str = "opening received issued transferred_in transferred_out adjusted count_variance closing";

/// At commit 2. BOLT at main opens January with 110 and closes it with 125. NUT never moves.
async fn january() -> Stack {
    let stack = Stack::start().await;
    let openings = json!([{ "item": "BOLT", "location": "main", "opening": 100 },
        { "item": "NUT", "location": "main", "opening": 7 }]);
    stack.ingest.send("PATCH", "~/keys", openings).await.ok();
    stack
        .write(&[
            "r0 1 receipt BOLT 2025-09-20 10",
            "r1 1 receipt BOLT 2026-01-05 50",
            "i1 1 issue BOLT 2026-01-12 30",
            "t1 1 transfer BOLT 2026-01-20 20 shop",
            "t2 1 transfer BOLT@shop 2026-01-21 5 main",
            "a1 1 adjustment BOLT 2026-01-22 -0.5",
            "c1 1 count BOLT 2026-01-30T12:00:00 112",
            "r2 1 receipt BOLT 2026-01-30T13:00:00 13",
            "i2 1 issue BOLT 2026-02-01 25",
        ])
        .await;
    stack
}

async fn csv(ingest: &Api, path: &str) -> Answer {
    Answer::to(ingest.request("GET", path).header("accept", "text/csv")).await
}

async fn put_document(stack: &Stack, revision: i64, lines: &[(&str, &str, i64)]) {
    let line = |(line, kind, quantity): &(&str, &str, i64)| json!({ "line": line, "type": kind, "item": "NUT", "location": "main", "quantity": quantity });
    let document =
        json!({ "revision": revision, "occurred_at": "2026-01-10", "lines": Value::from_iter(lines.iter().map(line)) });
    stack.ingest.send("PUT", "~/documents/DN-1", document).await.ok();
}
