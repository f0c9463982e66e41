//! Importing item settings.

use super::*;

const ITEMS: &str = "Item;Method;Unit cost;Revaluations
CUP;FIFO;2,50 €;\"[{\"\"on\"\":\"\"2026-03-31\"\",\"\"unit_cost\"\":2}]\"
MUG;;1,25;
";

async fn items(ingest: &Api) -> Vec<String> {
    ingest.list("~/items", "item method unit_cost revaluations").await
}

#[tokio::test]
async fn item_settings_are_imported_from_a_file() {
    let stack = valued_stack().await;
    assert_eq!(pluck(&preview("--items", ITEMS).await["preview"]["rows"], "item unit_cost"), ["CUP 2.5", "MUG 1.25"]);
    assert!(import(&stack, "--items --dry-run", ITEMS).await.ok().contains("2 new items, of 2 items in all."));
    assert!(items(&stack.ingest).await.is_empty());

    import(&stack, "--items", ITEMS).await.ok();
    let expected = [r#"CUP fifo 2.5 [{"on":"2026-03-31","unit_cost":"2"}]"#, "MUG average 1.25 []"];
    assert_eq!(items(&stack.ingest).await, expected);
    import(&stack, "--items --strict", "item,unit_cost\nmug,1\n").await.failed(&["alike-names"]);
}

#[tokio::test]
async fn an_items_file_without_a_setting_is_refused() {
    let report = preview("--items", "SKU,Cost\nCUP,2\n").await;
    assert_fault(&report, &["no column for item, unit_cost"]);
    assert!(report["suggestion"].as_str().unwrap().ends_with("--column item=SKU --column unit_cost=Cost"));
}

#[tokio::test]
async fn the_period_lock_stops_an_import_of_item_settings() {
    let stack = example_stack().await;
    stack.ingest.send("PATCH", "~", json!({ "closed_through": "2026-01-31" })).await.ok();
    let text = "item,unit_cost\nCUP,3\n";
    import(&stack, "--items", text).await.failed(&["nothing was sent", "period_closed", "--override"]);
    import(&stack, "--items --override audit", text).await.ok();
    assert_eq!(values(&stack).await, ["700.00", "525.00", "490.00"]);
}

#[tokio::test]
async fn an_import_of_item_settings_is_reverted() {
    let stack = example_stack().await;
    import(&stack, "--items --changeset costs", "item,unit_cost\nCUP,3\nMUG,1\n").await.ok();
    import(&stack, "--items", "item,unit_cost\nMUG,7\n").await.ok();
    let said = stack.cli(&["revert", "costs", "--skip-changed"]).await.ok();
    assert!(said.contains("Skipped: the settings of the item MUG\n"), "{said}");
    assert!(said.contains("1 change of settings, as changeset revert:costs."), "{said}");
    assert_eq!(values(&stack).await, ["600.00", "450.00", "420.00"]);
}

#[tokio::test]
async fn exported_items_and_movements_import_again_unchanged() {
    let stack = valued_stack().await;
    import(&stack, "--items", ITEMS).await.ok();
    let rows = ["receipt,10,1.234,", "receipt,3,,10", "receipt,0,,8", "receipt,1,,", "issue,4,,"];
    import(&stack, "", &file("unit_cost,cost", &rows)).await.ok();

    let copy = stack.ingest.on("copy");
    copy.send("PUT", "~", json!({})).await.ok();
    turn_on(&copy).await;
    import(&stack, "--ledger copy --strict --items", &export(&stack, "items").await.ok()).await.ok();
    let movements = export(&stack, "movements").await.ok();
    assert!(import(&stack, "--ledger copy --strict", &movements).await.ok().contains("5 applied"));
    assert!(import(&stack, "--strict", &movements).await.ok().contains("5 duplicate"));
    assert_eq!(items(&copy).await, items(&stack.ingest).await);
    assert_eq!(export(&stack, "values --ledger copy").await.ok(), export(&stack, "values").await.ok());
}
