//! The manual's month-end page.

use std::path::Path;

use crate::support::*;

#[tokio::test]
async fn the_pages_commands_print_what_it_shows() {
    let stack = Stack::start().await;
    let page = std::fs::read_to_string(repository("docs/month-end.md")).unwrap();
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
    let printed = run(&mut shell, b"").await.ok().replace('\r', "");

    assert_eq!(shown.len(), 6);
    let mut rest = printed.as_str();
    for (_, text) in shown {
        (_, rest) = rest.split_once(text).unwrap_or_else(|| panic!("the page shows\n{text}\nbut there came\n{rest}"));
    }
}
