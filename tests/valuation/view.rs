//! Reading values from the view.

use itertools::Itertools;

use super::fixtures::*;
use crate::support::*;

/// The worked example, and NUT: 3 for 10 on 2 January, one at each of three locations. Then 7 more leave `c`.
async fn two_items() -> Stack {
    let stack = worked_example().await;
    receive(&stack, "n1 1 receipt NUT@a 2026-01-02 3", "10").await;
    stack.write(&["n2 1 transfer NUT@a 2026-01-02 1 b", "n3 1 transfer NUT@a 2026-01-02 1 c"]).await;
    stack.write(&["n4 1 issue NUT@c 2026-01-09 7"]).await;
    stack.catch_up().await;
    stack
}

/// Some fields of each row of `~/valuation`, read a row at a time, and the total.
async fn valuation(stack: &Stack, query: &str, fields: &str) -> (Vec<String>, Value) {
    stack.catch_up().await;
    let path = format!("~/valuation?{query}");
    let rows = stack.view.list_by_pages(&path, fields, 1).await;
    (rows, stack.view.get(&format!("{path}&limit=1")).await.ok()["total"].take())
}

async fn assert_shares(stack: &Stack, on: &str, shares: &[&str], total: &str) {
    let query = format!("on={on}&group_by=location");
    let (listed, listed_total) = valuation(stack, &query, "location quantity value status").await;
    assert_eq!(listed, shares);
    assert_eq!(listed_total, total);
}

#[tokio::test]
async fn a_late_invoice_restates_the_values_in_the_view() {
    let stack = worked_example().await;
    let fields = "day quantity value received received_value issued issued_value adjusted adjusted_value";
    let before = [
        "2026-01-01 200 600.00 100 400.00 0 0.00 0 0.00",
        "2026-01-02 150 450.00 0 0.00 50 150.00 0 0.00",
        "2026-01-03 140 420.00 0 0.00 0 0.00 -10 -30.00",
    ];
    assert_eq!(stack.view.list("~/values", fields).await, before);

    receive(&stack, "R1 2 receipt BOLT 2026-01-01 100", "500").await;
    let head = stack.ingest.get("~").await.ok();
    let path = format!("~/values?min_sequence={}", head["sequence"]);
    let after = ["700.00 0.00 0.00 ready", "525.00 175.00 0.00 ready", "490.00 0.00 -35.00 ready"];
    assert_eq!(stack.view.list(&path, "value issued_value adjusted_value status").await, after);
    assert_eq!(stack.view.list(&path, "version").await, vec![head["commit"].to_string(); 3]);
}

#[tokio::test]
async fn values_can_be_filtered_and_paged() {
    let stack = two_items().await;
    let lists = [
        ("", &["BOLT 600.00", "BOLT 450.00", "BOLT 420.00", "NUT 10.00", "NUT -13.33"][..]),
        ("item=NUT", &["NUT 10.00", "NUT -13.33"]),
        ("from=2026-01-02&to=2026-01-02", &["BOLT 450.00", "NUT 10.00"]),
    ];
    for (query, rows) in lists {
        assert_eq!(stack.view.list_by_pages(&format!("~/values?{query}"), "item value", 1).await, rows, "{query}");
    }
}

#[tokio::test]
async fn a_withdrawn_value_leaves_a_tombstone_that_the_valuation_passes_over() {
    let stack = worked_example().await;
    stack.write(&["C3 2 cancel"]).await;
    assert_eq!(stack.viewed("~/values?from=2026-01-02", "value").await, ["450.00"]);
    let with_tombstones = stack.view.list("~/values?from=2026-01-02&include=withdrawn", "value withdrawn").await;
    assert_eq!(with_tombstones, ["450.00 null", "null true"]);
    assert_eq!(valuation(&stack, "on=2026-01-03", "value").await.0, ["450.00"]);
    assert_eq!(stack.db.rows("SELECT value FROM view.valuation_on('default', '2026-01-03')").await, ["450.00"]);
}

#[tokio::test]
async fn values_and_the_valuation_come_as_csv() {
    let stack = two_items().await;
    let version = stack.ingest.get("~").await.ok()["commit"].take();
    let values = [
        "item,day,quantity,value,received,received_value,issued,issued_value,adjusted,adjusted_value,true_up,\
         revalued,estimated,version,status",
        &format!("NUT,2026-01-09,-4,-13.33,0,0.00,7,23.33,0,0.00,0.00,0.00,true,{version},ready"),
    ];
    assert_eq!(csv(&stack.view, "~/values?from=2026-01-09").await, values);
    let by_item = [
        "item,day,quantity,value,unit_cost,currency,status",
        "BOLT,2026-01-31,140,420.00,3,EUR,ready",
        "NUT,2026-01-31,-4,-13.33,3.3325,EUR,ready",
    ];
    assert_eq!(csv(&stack.view, "~/valuation?on=2026-01-31").await, by_item);
    let at_c =
        ["item,location,day,quantity,value,unit_cost,currency,status", "NUT,c,2026-01-31,-6,-20.00,3.3325,EUR,ready"];
    assert_eq!(csv(&stack.view, "~/valuation?on=2026-01-31&location=c").await, at_c);
}

#[tokio::test]
async fn the_valuation_totals_all_matching_rows_on_every_page() {
    let stack = two_items().await;
    let cases = [
        ("on=2025-12-31", &["BOLT 100 200.00 2", "NUT 0 0.00 null"][..], "200.00"),
        ("on=2026-01-02", &["BOLT 150 450.00 3", "NUT 3 10.00 3.333333333"], "460.00"),
        ("on=2026-01-08", &["BOLT 140 420.00 3", "NUT 3 10.00 3.333333333"], "430.00"),
        ("on=2026-01-09", &["BOLT 140 420.00 3", "NUT -4 -13.33 3.3325"], "406.67"),
        ("on=2026-01-02&item=NUT", &["NUT 3 10.00 3.333333333"], "10.00"),
        ("on=2026-01-02&location=b", &["NUT 1 3.34 3.333333333"], "3.34"),
        ("on=2026-01-02&item=absent", &[], "0.00"),
    ];
    for (query, rows, total) in cases {
        let (listed, listed_total) = valuation(&stack, query, "item quantity value unit_cost").await;
        assert_eq!(listed, rows, "{query}");
        assert_eq!(listed_total, total, "{query}");
    }
}

#[tokio::test]
async fn a_valuation_that_cannot_be_meant_is_refused() {
    let stack = valued_stack().await;
    for query in ["group_by=item&location=main", "group_by=day", "on=soon", "limit=0", "cursor=x"] {
        stack.view.get(&format!("~/valuation?{query}")).await.refused(400, "invalid_query");
    }
}

#[tokio::test]
async fn the_valuation_counts_the_items_that_it_lacks() {
    let stack = Stack::start().await;
    stack.write(&["a 1 transfer BOLT 2026-01-01 1 east", "b 1 receipt NUT 2026-01-01 1"]).await;
    stack.catch_up().await;
    let summary = async || pluck(&json!([stack.view.get("~/valuation").await.ok()]), "total unvalued_items").remove(0);
    assert_eq!(summary().await, "0 2");
    turn_on(&stack.ingest).await;
    until("both items are valued", async || summary().await == "0.00 0").await;
}

#[tokio::test]
async fn the_shares_of_locations_add_up_to_the_cent() {
    let stack = two_items().await;
    let thirds = ["main 150 450.00 ready", "a 1 3.33 ready", "b 1 3.34 ready", "c 1 3.33 ready"];
    assert_shares(&stack, "2026-01-02", &thirds, "460.00").await;
    let below_zero = ["main 140 420.00 ready", "a 1 3.33 ready", "b 1 3.34 ready", "c -6 -20.00 ready"];
    assert_shares(&stack, "2026-01-09", &below_zero, "406.67").await;
}

#[tokio::test]
async fn locations_whose_quantities_cancel_out_share_nothing() {
    let stack = valued_stack().await;
    receive(&stack, "r 1 receipt BOLT@a 2026-01-01 5", "10").await;
    stack.write(&["i 1 issue BOLT@b 2026-01-02 5"]).await;
    assert_shares(&stack, "2026-01-02", &["a 5 0.00 ready", "b -5 0.00 ready"], "0.00").await;
}

#[tokio::test]
async fn a_blocked_items_frozen_value_is_still_shared_out_whole() {
    let stack = valued_stack().await;
    receive(&stack, "r 1 receipt BOLT@a 2026-01-01 3", "10.01").await;
    stack.write(&["x 1 issue BOLT@a 2026-01-02 1", "x 1 issue BOLT@a 2026-01-02 2"]).await;
    stack.write(&["y 1 receipt BOLT@b 2026-01-03 1", "z 1 issue BOLT@b 2026-01-04 4"]).await;
    assert_eq!(stack.viewed("~/values", "value status").await, ["10.01 blocked"]);
    assert_shares(&stack, "2026-01-03", &["a 3 7.51 blocked", "b 1 2.50 blocked"], "10.01").await;
    assert_shares(&stack, "2026-01-04", &["a 3 5.01 blocked", "b -3 5.00 blocked"], "10.01").await;
}

#[tokio::test]
async fn amounts_beyond_a_floats_precision_stay_exact() {
    let stack = valued_stack().await;
    receive(&stack, "r 1 receipt BOLT@a 2026-01-01 3", "999999999999999.98").await;
    stack.write(&["t 1 transfer BOLT@a 2026-01-01 1 b"]).await;
    let shares = ["a 2 666666666666666.65 ready", "b 1 333333333333333.33 ready"];
    assert_shares(&stack, "2026-01-01", &shares, "999999999999999.98").await;
    assert_eq!(stack.view.list("~/valuation?on=2026-01-01", "unit_cost").await, ["333333333333333.326666667"]);
}

#[tokio::test]
async fn a_sql_user_granted_only_the_public_views_gets_the_figures_that_the_api_gives() {
    let stack = two_items().await;
    let role = format!("accounts_{}", stack.db.name);
    let grants = format!(
        "CREATE ROLE {role};
         GRANT USAGE ON SCHEMA view TO {role};
         GRANT SELECT ON view.items, view.item_values TO {role}"
    );
    stack.db.execute(&grants).await;
    stack.db.let_workers_serve(&role).await;
    let select = async |sql: &str| stack.db.rows(&format!("SET ROLE {role}; SELECT {sql}")).await;

    let fields = "item day quantity value received received_value issued issued_value adjusted adjusted_value \
                  true_up revalued estimated version status";
    let columns = fields.split(' ').map(|field| format!("{field}::text")).join(", ");
    let values = select(&format!("{columns} FROM view.item_values ORDER BY item, day")).await;
    assert_eq!(values, stack.view.list("~/values", fields).await);
    for day in ["2025-12-31", "2026-01-02", "2026-01-08", "2026-01-09", "2026-06-30"] {
        let listed = valuation(&stack, &format!("on={day}"), "item quantity value unit_cost currency status").await.0;
        assert_eq!(select(&format!("* FROM view.valuation_on('default', '{day}') ORDER BY item")).await, listed);
    }
    let items = select("item, status, method, unit_cost, revaluations, opening, opening_value FROM view.items").await;
    let items = items.into_iter().sorted().collect_vec();
    assert_eq!(items, ["BOLT ready average 2 [] 100 200.00", "NUT ready average 0 [] 0 0.00"]);
    assert_eq!(select("sum(value), pg_typeof(sum(value)) FROM view.item_values").await, ["1466.67 numeric"]);
}

#[tokio::test]
async fn a_location_called_star_is_kept_apart_from_its_item() {
    let stack = valued_stack().await;
    receive(&stack, "a 1 receipt BOLT@* 2026-01-01 1", "3").await;
    receive(&stack, "b 1 receipt BOLT 2026-01-01 2", "6").await;
    assert_eq!(stack.viewed("~/balances", "location close").await, ["* 1", "main 2"]);
    assert_eq!(stack.view.list("~/keys", "location").await, ["*", "main"]);
    assert_eq!(stack.stock().await, ["BOLT@* 1", "BOLT 2"]);
    assert_eq!(stack.db.rows("SELECT location, close FROM view.balances ORDER BY 1").await, ["* 1", "main 2"]);
    assert_eq!(stack.view.list("~/values", "quantity value").await, ["3 9.00"]);
    assert_shares(&stack, "2026-01-01", &["* 1 3.00 ready", "main 2 6.00 ready"], "9.00").await;
}

#[tokio::test]
async fn the_snapshot_has_the_items_after_all_keys_as_the_ledgers_has() {
    let stack = valued_stack().await;
    receive(&stack, "a 1 receipt BOLT 2026-01-01 1", "3").await;
    receive(&stack, "b 1 receipt NUT@* 2026-01-01 2", "6").await;
    stack.catch_up().await;
    let mut facts = stack.view.lines("~/snapshot").await.split_off(1);
    let keys = ["balance BOLT main", "key BOLT main", "balance NUT *", "key NUT *"];
    let items = ["value BOLT *", "item BOLT *", "value NUT *", "item NUT *"];
    assert_eq!(pluck(&json!(facts), "kind item location"), [keys, items].concat());
    for fact in &mut facts {
        fact.as_object_mut().unwrap().remove("version").unwrap();
    }
    assert_eq!(facts, stack.ingest.lines("~/snapshot").await[1..]);
}

#[tokio::test]
async fn a_keys_page_shows_its_items_value() {
    let stack = worked_example().await;
    let page = stack.view.get("/key?item=BOLT&location=main").await.text;
    assert!(page.contains("value: 420.00 EUR</b> for 140 in all locations, at 3 each."), "{page}");
}

#[tokio::test]
async fn a_deleted_ledgers_values_leave_the_view() {
    let stack = worked_example().await;
    Answer::to(stack.ingest.request("DELETE", "~?confirm=default")).await.ok();
    until("its facts are swept", async || stack.db.count("view.facts").await == 0).await;
}
