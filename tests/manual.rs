//! The manual's pages whose commands run in order on an empty ledger.

use std::path::Path;

use crate::support::*;

#[tokio::test]
async fn the_tutorial_prints_what_it_shows() {
    run_page("docs/tutorial.md", 9).await;
}

#[tokio::test]
async fn the_month_end_page_prints_what_it_shows() {
    run_page("docs/month-end.md", 6).await;
}

#[tokio::test]
async fn the_guards_page_prints_what_it_shows() {
    run_page("docs/guards.md", 3).await;
}

#[tokio::test]
async fn the_documents_page_prints_what_it_shows() {
    run_page("docs/documents.md", 1).await;
}

#[tokio::test]
async fn the_undo_page_prints_what_it_shows() {
    run_page("docs/undo.md", 2).await;
}

#[tokio::test]
async fn the_valuation_page_prints_what_it_shows() {
    run_page("docs/valuation.md", 3).await;
}

/// Runs the page's `sh` blocks as one script. Its other blocks must appear in the output, in order.
async fn run_page(path: &str, outputs: usize) {
    let stack = Stack::start().await;
    let page = std::fs::read_to_string(repository(path)).unwrap();
    let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let (commands, shown): (Vec<_>, Vec<_>) = blocks.partition(|(language, _)| *language == "sh");
    let script: String = commands.into_iter().map(|(_, text)| text).collect();
    let script = script.replace("localhost:7070", &stack.ingest.url).replace("curl ", "curl --fail-with-body ");

    let folder = tempfile::tempdir().unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_refold")).parent().unwrap();
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-ec", &script]).current_dir(&folder);
    shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    shell.env("NO_PROXY", "*").env("REFOLD_INGEST_URL", &stack.ingest.url);
    shell.env("REFOLD_RELAY_URL", &stack.relay.url).env("REFOLD_VIEW_URL", &stack.view.url);
    let printed = run(&mut shell, b"").await.ok().replace('\r', "");

    assert_eq!(shown.len(), outputs);
    let mut rest = printed.as_str();
    for (language, text) in shown {
        // A `text` block may be part of a line.
        let text = if language == "text" { text.trim_end() } else { text };
        (_, rest) = rest.split_once(text).unwrap_or_else(|| panic!("the page shows\n{text}\nbut there came\n{rest}"));
    }
}
