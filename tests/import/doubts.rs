//! Files that are valid and probably wrong.

use super::*;

async fn doubts(flags: &[&str], file: &str) -> Vec<String> {
    pluck(&preview(&[flags, &["--json"]].concat(), file).await.json()["doubts"], "kind")
}

#[tokio::test]
async fn each_doubt_is_settled_by_the_flag_that_it_names() {
    let typed = |rows: &str| format!("{HEADER}{rows}");
    let plain = |rows: &str| format!("{UNTYPED}{rows}");
    let cases = [
        ("two-counts", typed("a,count,N,m,2026-03-31,40\nb,count,N,m,2026-03-31,25\n"), vec!["--sum-counts"]),
        ("alike-names", plain("a,BOLT,m,2026-03-02,1\nb,bolt,m,2026-03-02,1\n"), vec!["--map", "item:bolt=BOLT"]),
        (
            "alike-names",
            plain("a,B,m,2026-03-02,1\nb,B,m\u{200b},2026-03-02,1\n"),
            vec!["--map", "location:m\u{200b}=m"],
        ),
        ("alike-names", plain("a,123,m,2026-03-02,1\nb,123.0,m,2026-03-02,1\n"), vec!["--map", "item:123.0=123"]),
        ("decimal-mark", format!("price,{UNTYPED}\"0,35\",a,B,m,2026-03-02,1.200\n"), vec!["--decimal-mark", "comma"]),
        ("unused-types", format!("Kind,{UNTYPED}Issue,a,B,m,2026-03-02,1\n"), vec!["--column", "type=Kind"]),
        ("mixed-dates", plain("a,B,m,2026-11-03,1\nb,B,m,13/03/2026,1\n"), vec!["--date-cells", "swap"]),
    ];
    for (kind, file, flags) in cases {
        assert_eq!(doubts(&[], &file).await, [kind]);
        assert_eq!(doubts(&flags, &file).await, [""; 0], "{kind}");
        assert_eq!(doubts(&["--accept", kind, "--strict"], &file).await, [""; 0]);
        preview(&["--strict"], &file).await.failed(&[flags[0], "--strict"]);
    }
}

#[tokio::test]
async fn what_no_sum_or_flag_explains_is_a_doubt() {
    let snapshot = ["--auto-id", "--set", "location=m", "--set", "occurred_at=2026-03-31"];
    assert_eq!(doubts(&snapshot, "item,quantity\nKitchen Total,7\nCUP,3\nMUG,4\n").await, ["totals"]);
    assert_eq!(doubts(&snapshot, "item,quantity\n5012350000000,7\n").await, ["rounded-codes"]);
    let flows = [&snapshot[..], &["--column", "in=In", "--column", "out=Out"]].concat();
    assert_eq!(doubts(&flows, "item,In,Out\nCUP,5,0\nCUP,,-4\n").await, ["negative-out"]);
    assert_eq!(doubts(&flows, "item,type,In,Out\nCUP,receipt,5,\nCUP,count,4,\n").await, ["unused-types"]);
    assert_eq!(doubts(&flows, "item,type,In,Out\nCUP,receipt,5,\nCUP,issue,,4\n").await, [""; 0]);
}

#[tokio::test]
async fn half_of_a_pair_of_in_and_out_columns_is_a_doubt() {
    let snapshot = ["--auto-id", "--set", "location=m", "--set", "occurred_at=2026-03-31"];
    for half in ["in=In", "out=Qty Out"] {
        let flags = [&snapshot[..], &["--column", half]].concat();
        assert_eq!(doubts(&flags, "item,In,Qty Out\nCUP,5,1\nCUP,2,4\n").await, ["unused-flow"], "{half}");
    }
    let receipts = [&snapshot[..], &["--column", "in=In"]].concat();
    assert_eq!(doubts(&receipts, "item,In,Qty Out,Weight\nCUP,5,0,7\nCUP,2,,8\n").await, [""; 0]);
}

#[tokio::test]
async fn a_count_is_held_against_the_ledgers_of_its_moment() {
    let stack = Stack::start().await;
    let file = |quantity| format!("type,item,location,occurred_at,quantity\ncount,B,m,2026-03-02,{quantity}\n");
    import(&stack, "--auto-id --strict", &file(12)).await.ok();
    import(&stack, "--auto-id --strict", &file(12)).await.ok();
    import(&stack, "--auto-id --strict", &file(11)).await.failed(&["of 12", "two-counts"]);
}

#[tokio::test]
async fn a_row_without_a_source_takes_over_one_with_a_source_only_in_doubt() {
    let stack = Stack::start().await;
    import(&stack, "--source erp", &format!("{HEADER}1,receipt,CUP,m,2026-03-02,10\n")).await.ok();
    let file = format!("{HEADER}1,receipt,MUG,m,2026-03-02,4\n");
    import(&stack, "--revision auto --strict", &file).await.failed(&["\"erp\"", "--take-over"]);
    import(&stack, "--revision auto --strict --take-over", &file).await.ok();
}

#[tokio::test]
async fn swapped_date_cells_join_the_text_dates() {
    let file = format!("{UNTYPED}a,B,m,2026-11-03,1\nb,B,m,13/03/2026,1\n");
    assert!(preview(&["--date-cells", "swap"], file).await.ok().contains("From 2026-03-11 to 2026-03-13"));
}

#[tokio::test]
async fn revisions_of_one_count_are_not_two_counts() {
    let file = format!("revision,{HEADER}1,c,count,N,m,2026-03-31,40\n2,c,count,N,m,2026-03-31,25\n");
    assert_eq!(doubts(&[], &file).await, [""; 0]);
}

#[tokio::test]
async fn a_name_is_held_against_the_ledgers_until_both_are_stored() {
    let stack = Stack::start().await;
    stack.example().await;
    let file = format!("{UNTYPED}a,bolt,main,2026-03-02,1\n");
    import(&stack, "--strict", &file).await.failed(&["\"BOLT\" in the ledger", "--map"]);
    let script = import(&stack, "", &file).await;
    assert!(script.stderr.contains("Doubt:") && script.ok().contains("1 new key"));
    assert!(import(&stack, "--strict", &file).await.ok().contains("0 new keys"));
}

#[tokio::test]
async fn a_terminal_is_asked_before_anything_is_sent() {
    let stack = Stack::start().await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("counts.csv");
    std::fs::write(&path, format!("{HEADER}a,count,N,m,2026-03-31,40\nb,count,N,m,2026-03-31,25\n")).unwrap();
    for (answer, commit) in [("\n", 0), ("y\n", 1)] {
        let terminal = nix::pty::openpty(None, None).unwrap();
        nix::unistd::write(&terminal.master, answer.as_bytes()).unwrap();
        let mut command = stack.command(&["import", path.to_str().unwrap()]);
        command.stdin(terminal.slave.try_clone().unwrap()).stderr(terminal.slave).stdout(std::process::Stdio::null());
        assert_eq!(command.status().await.unwrap().success(), commit == 1);
        assert_eq!(stack.ingest.get("~").await.ok()["commit"], commit);
    }
}
