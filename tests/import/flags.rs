//! The flags that say how rows become movements, and those that show and keep them.

use super::*;

const FLOWS: &str = "--column in=In --column out=Out";

#[tokio::test]
async fn in_and_out_columns_become_receipts_and_issues() {
    let stack = Stack::start().await;
    let file = |last: &str| {
        let rows =
            "a,B,m,2026-01-01,5,0\nb,B,m,2026-01-01,,2\nc,B,m,2026-01-01,-1,\nd,B,m,2026-01-01,-,-1\nopening,B,m,,,\n";
        format!("id,item,location,occurred_at,In,Out\n{rows}e,B,m,2026-01-02,{last},\n")
    };
    assert!(import(&stack, FLOWS, &file("9")).await.ok().contains("15 in, 3 out"));
    let stored = ["a receipt 5", "b issue 2", "c issue 1", "d receipt 1", "e receipt 9"];
    assert_eq!(stack.ingest.list("~/movements", "id type quantity").await, stored);

    import(&stack, &format!("{FLOWS} --revision auto"), &file("0")).await.ok();
    assert_eq!(stack.ingest.list("~/movements", "id type quantity").await, stored[..4]);
}

#[tokio::test]
async fn an_unknown_type_lists_the_values_seen() {
    let file = format!("{HEADER}a,Compra,B,m,2026-01-01,5\nb,VENTA,B,m,2026-01-01,2\n");
    preview(&[], &file).await.failed(&["\"Compra\", \"VENTA\"", "--map"]);
    let mapped = preview(&["--map", "type:Compra=receipt", "--map", "type:Venta=issue"], &file).await.ok();
    assert!(mapped.contains("5 in, 2 out"), "{mapped}");
}

#[tokio::test]
async fn skipped_rows_are_counted() {
    let file = format!("State,{UNTYPED}Draft,a,B,m,soon,5\nposted,b,B,m,2026-01-01,2\n");
    let report = preview(&["--skip", "state=draft", "--json"], &file).await.json();
    assert_eq!(pluck(&json!([report]), "rows skipped sum_in"), ["1 1 2"]);
    preview(&["--skip", "Status=draft"], &file).await.failed(&["no column is headed \"Status\""]);
}

#[tokio::test]
async fn automatic_ids_keep_equal_rows_apart_and_never_change() {
    let stack = Stack::start().await;
    let file = "item,location,occurred_at,quantity\nTEA,m,2026-03-02,-1\nTEA,m,2026-03-02,-1\n";
    assert!(import(&stack, "--auto-id", file).await.ok().contains("2 applied"));
    assert!(import(&stack, "--auto-id", file).await.ok().contains("2 duplicate"));
    // The first 8 bytes of the SHA-256 of [["adjustment","TEA","m",null,"2026-03-02","-1"],null].
    assert_eq!(
        stack.ingest.list("~/movements", "id").await,
        ["2026-03-02-97a1e2881ab0d2c2", "2026-03-02-97a1e2881ab0d2c2#2"]
    );
}

#[tokio::test]
async fn an_automatic_id_outlasts_a_new_source_but_is_not_shared_by_two() {
    let stack = Stack::start().await;
    let file = "item,location,occurred_at,quantity\nTEA,m,2026-03-02,-1\n";
    import(&stack, "--auto-id --source till", file).await.ok();
    assert!(import(&stack, "--auto-id", file).await.ok().contains("1 duplicate"));
    import(&stack, "--auto-id --source web", file).await.failed(&["--id-prefix"]);
}

#[tokio::test]
async fn negate_turns_no_count_below_zero() {
    preview(&["--negate"], format!("{HEADER}a,count,B,m,2026-01-01,5\n")).await.failed(&["line 2", "--negate"]);
}

#[tokio::test]
async fn counts_that_share_an_id_are_added_up_too() {
    let stack = Stack::start().await;
    let flags = "--sum-counts --column id=item --set type=count --set location=m --set occurred_at=2026-03-31";
    import(&stack, flags, "item,bin,quantity\nNUT,1,5\nPIN,1,1\nNUT,2,5\nNUT,3,-2\n").await.ok();
    assert_eq!(stack.stock().await, ["NUT@m 8", "PIN@m 1"]);
}

#[tokio::test]
async fn a_pattern_comes_before_the_usual_spellings_and_admits_no_other_order() {
    let dated = |first, second| format!("{UNTYPED}a,B,m,{first},1\nb,B,m,{second},1\n");
    let read = preview(&["--date-format", "%y/%m/%d"], dated("26/03/13", "2026-03-14")).await.ok();
    assert!(read.contains("From 2026-03-13 to 2026-03-14"), "{read}");
    preview(&["--date-format", "%d/%m/%Y"], dated("13/01/2026", "01/14/2026")).await.failed(&["line 3"]);
}

#[tokio::test]
async fn the_suggested_command_line_works() {
    let folder = tempfile::tempdir().unwrap();
    let file = "Stock ledger\nPosting Date;Item Code;Warehouse;In Qty;Out Qty\n2026-03-02;PIPE;Stores;50;\n";
    std::fs::write(folder.path().join("my ledger.csv"), file).unwrap();
    let in_folder = async |words: &[&str]| run(refold(words).current_dir(&folder), b"").await;
    let refusal = in_folder(&["import", "my ledger.csv", "--preview", "--token", "secret"]).await;
    assert!(refusal.stderr.contains("\"Item Code\"") && !refusal.stderr.contains("secret"), "{refusal:?}");
    let words = shlex::split(refusal.stderr.lines().last().unwrap()).unwrap();
    let shown = in_folder(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).await.ok();
    assert!(shown.contains("column Warehouse") && shown.contains("50 in, 0 out"), "{shown}");
}

#[tokio::test]
async fn a_saved_profile_gives_the_same_import_and_yields_to_the_command_line() {
    let stack = Stack::start().await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("erp.toml");
    let profile = path.to_str().unwrap();
    let file = "id,SKU,occurred_at,quantity\na,B,2026-01-01,5\n";
    let flags = ["--column", "item=SKU", "--set", "location=m", "--negate", "--source", "erp", "--token", "secret"];
    preview(&[&flags[..], &["--save-profile", profile]].concat(), file).await.ok();
    let saved = "column = [\"item=SKU\"]\nnegate = true\nset = [\"location=m\"]\nsource = \"erp\"\n";
    assert_eq!(std::fs::read_to_string(&path).unwrap(), saved);

    std::fs::write(&path, format!("{saved}sync = true\nfrom = 2026-01-01\n")).unwrap();
    import(&stack, &format!("--profile {profile} --to 2026-01-31 --set location=shop"), file).await.ok();
    assert_eq!(stack.ingest.list("~/movements", "item location quantity source").await, ["B shop -5 erp"]);

    std::fs::write(&path, "colour = true").unwrap();
    preview(&["--profile", profile], file).await.failed(&["\"colour\" is not a flag"]);
}
