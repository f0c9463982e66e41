//! Prices and item settings in files, and the exports of values.

mod exports;
mod items;
mod prices;

use super::fixtures::{turn_on, until_no_rerun_waits, valued_stack};
use crate::support::*;

/// The worked example, once CUP has opened with 100 at 2.
const EXAMPLE: &str = "id,type,item,location,occurred_at,quantity,Unit Cost
R1,receipt,CUP,main,2026-01-01,100,4
I2,issue,CUP,main,2026-01-02,50,
C3,count,CUP,main,2026-01-03,140,
";

async fn example_stack() -> Stack {
    let stack = valued_stack().await;
    import(&stack, "--items", "item,unit_cost\nCUP,2\n").await.ok();
    import(&stack, "--keys", "item,location,opening\nCUP,main,100\n").await.ok();
    import(&stack, "", EXAMPLE).await.ok();
    stack
}

async fn import(stack: &Stack, flags: &str, text: &str) -> Output {
    run(stack.command(&["import"]).args(flags.split_whitespace()), text.as_bytes()).await
}

async fn export(stack: &Stack, arguments: &str) -> Output {
    run(stack.command(&["export"]).args(arguments.split_whitespace()), b"").await
}

async fn values(stack: &Stack) -> Vec<String> {
    stack.ingest.list("~/values", "value").await
}

/// As a ledger in euros would read it. It needs no server.
async fn preview(flags: &str, file: impl AsRef<[u8]>) -> Value {
    let mut command = refold(&["import", "--preview", "--json", "--currency", "EUR"]);
    run(command.args(flags.split_whitespace()), file.as_ref()).await.json()
}

/// `type quantity unit_cost cost` of each row.
#[track_caller]
fn prices(report: &Value) -> Vec<String> {
    assert!(report["error"].is_null(), "{report:#}");
    pluck(&report["preview"]["rows"], "type quantity unit_cost cost")
}

#[track_caller]
fn assert_fault(report: &Value, words: &[&str]) {
    let said = format!("{:?} {}", pluck(&report["faults"], "field cause"), report["error"]);
    assert!(report["error"].is_string() && words.iter().all(|word| said.contains(word)), "wanted {words:?} in {said}");
}

fn doubts(report: &Value) -> Vec<String> {
    pluck(&report["doubts"], "kind")
}

/// Each row is `type,quantity,…`, of CUP on 2 March.
fn file(more_headers: &str, rows: &[&str]) -> String {
    let rows = rows.iter().enumerate().map(|(id, row)| format!("{id},CUP,main,2026-03-02,{row}\n"));
    format!("id,item,location,occurred_at,type,quantity,{more_headers}\n{}", String::from_iter(rows))
}
