//! Small files shaped like real exports, each with what it must give. `tests/fixtures/files/cases.json` lists them.

use crate::support::*;

async fn import(stack: &Stack, ledger: &str, line: &str) -> Output {
    let mut command = stack.command(&["import", "--ledger", ledger]);
    run(command.args(shlex::split(line).unwrap()).current_dir(repository("tests/fixtures/files")), b"").await
}

async fn closes(ingest: &Api) -> Vec<String> {
    let mut lines = ingest.lines("~/snapshot").await;
    lines.retain(|line| line["kind"] == "balance");
    sorted(pluck(&lines.into(), "item location day close"))
}

fn sorted(mut rows: Vec<String>) -> Vec<String> {
    rows.sort();
    rows
}

/// What went wrong, if anything did.
async fn try_case(stack: &Stack, ledger: &str, case: &Value) -> Option<String> {
    let text = |field: &str| case[field].as_str().unwrap_or_default();
    let ingest = stack.ingest.on(ledger);
    ingest.send("PUT", "~", json!({ "time_zone": case["time_zone"].as_str().unwrap_or("UTC") })).await.ok();
    for line in case["before"].as_array().into_iter().flatten() {
        import(stack, ledger, line.as_str().unwrap()).await.ok();
    }
    let commit = ingest.get("~").await.ok()["commit"].take();

    let output = import(stack, ledger, &format!("{} {}", text("file"), text("flags"))).await;
    // The file's own name is no message.
    let said = format!("{}{}", output.stdout, output.stderr).replace(text("file"), "");
    let has_words = text("words").split('|').any(|words| said.contains(words));
    let expected: Vec<Vec<String>> = serde_json::from_value(case["closes"].clone()).unwrap_or_default();
    let is_read =
        output.code == 0 && closes(&ingest).await == sorted(expected.iter().map(|row| row.join(" ")).collect());
    let is_refused = output.code != 0 && has_words && ingest.get("~").await.ok()["commit"] == commit;
    let passes = match text("must") {
        "read" => is_read,
        "refuse" => is_refused,
        "read or refuse" => is_read || is_refused,
        "say" => has_words,
        other => panic!("what is {other:?}?"),
    };
    (!passes).then(|| format!("{}: must {}, but exited {} with\n{said}", text("trouble"), text("must"), output.code))
}

#[tokio::test]
async fn each_file_is_read_right_or_refused_by_name() {
    let stack = Stack::start().await;
    let cases: Vec<Value> = serde_json::from_str(include_str!("../fixtures/files/cases.json")).unwrap();
    assert_eq!(cases.len(), 49);
    let mut failures = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        failures.extend(try_case(&stack, &format!("case-{number}"), case).await);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
