//! Prices in the demos.

use nix::sys::signal::Signal;

use crate::support::*;

#[tokio::test]
async fn the_demo_tells_of_the_late_invoice() {
    let told = run(&mut refold(&["demo", "--memory"]), b"").await.ok();
    let (before, after) = told.split_once("A late invoice").unwrap();
    for value in ["value 600.00  received 400.00", "value 450.00  issued 150.00", "value 420.00  adjusted -30.00"] {
        assert!(before.contains(value), "{told}");
    }
    for value in ["value 700.00  received 500.00", "value 525.00  issued 175.00", "value 490.00  adjusted -35.00"] {
        assert!(after.contains(value), "{told}");
    }
    assert!(!after.contains("balance."), "{told}");
}

#[tokio::test]
async fn the_demo_warehouse_has_prices() {
    let db = Database::new().await;
    let port = free_ports();
    let mut command = refold(&["up", "--demo", "--port", &port.to_string(), "--database-url", &db.url]);
    let mut up = Process::start(&mut command, "Refold is up").await;
    let view = Api::new(&format!("http://127.0.0.1:{}", port + 2)).on("demo");
    let valuation = view.list("~/valuation?on=2026-01-31", "item value").await;
    assert_eq!(valuation.len(), 14);
    assert!(valuation.contains(&"VALVE 490.00".into()) && valuation.contains(&"BOLT 25.00".into()), "{valuation:?}");
    up.end(Signal::SIGINT).await;
}
