//! `migrate --distribute`, later migrations, and backups between the two kinds of database.

use std::time::Duration;

use refold_migrations::{LEDGER, Schema};

use super::stack_on;
use crate::backup::Backup;
use crate::support::workload::Workload;
use crate::support::*;

const TOKEN: &str = include_str!("../fixtures/format-1.token");

async fn distributed_tables(db: &Database) -> Vec<String> {
    db.rows("SELECT table_name::text FROM citus_tables WHERE citus_table_type = 'distributed' ORDER BY 1").await
}

#[tokio::test]
async fn a_database_without_the_extension_is_not_distributed() {
    let db = Database::on(&database::SHARED).await;
    let mut migrate = refold(&["migrate", "--distribute", "--database-url", &db.url]);
    run(&mut migrate, b"").await.failed(&["left as it was", "CREATE EXTENSION citus"]);
    assert_eq!(db.count("pg_namespace WHERE nspname = 'ledger'").await, 0);
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_cluster_without_workers_is_not_distributed() {
    let db = Database::on(&citus::SHARED.coordinator).await;
    db.execute("CREATE EXTENSION citus").await;
    let mut migrate = refold(&["migrate", "--distribute", "--database-url", &db.url]);
    run(&mut migrate, b"").await.failed(&["citus_add_node"]);
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_format_1_dump_is_restored_distributed_and_verified() {
    let db = citus::SHARED.empty_database().await;
    db.restore("ledger", include_str!("../fixtures/format-1.sql")).await;
    let tables = distributed_tables(&db).await;
    assert!(["ledger.records", "ledger.replies", "view.facts"].iter().all(|table| tables.contains(&table.to_string())));
    db.distribute().await;
    assert_eq!(distributed_tables(&db).await, tables);

    let mut stack = Stack::on(db.clone(), [&db.url; 3], [&[], &[]]).await;
    stack.ingest.api = stack.ingest.with_token(TOKEN.trim());
    stack.verify(&["--token", TOKEN.trim()], "BLOCKED").await;
    stack.verify(&["--token", TOKEN.trim(), "--ledger", "berlin"], "PASS").await;
    stack.write(&["n 2 receipt NUT 2026-01-01 1"]).await;
    stack.verify(&["--token", TOKEN.trim()], "QUALIFIED").await;
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn running_services_go_on_when_their_plain_database_gets_citus_and_is_distributed() {
    let stack = stack_on(&Database::on(&citus::SHARED.coordinator).await).await;
    crate::valuation::fixtures::turn_on(&stack.ingest).await;
    stack.example().await;
    stack.catch_up().await;
    assert_eq!(stack.ingest.get("~").await.ok()["worker"], Value::Null);

    citus::SHARED.take_in(&stack.db).await;
    stack.db.distribute().await;
    until("ingest knows", async || stack.ingest.get("~").await.json["worker"].is_string()).await;
    stack.correct().await;
    stack.write(&["R3 1 receipt BOLT 2026-01-03 50"]).await;
    assert_eq!(stack.stock().await, ["BOLT 100"]);
    assert_eq!(stack.view.list("~/valuation?group_by=location", "quantity").await, ["100"]);
    assert_eq!(stack.db.rows("SELECT close FROM view.stock_on('default', '2026-01-02')").await, ["50"]);
    stack.passes().await;
    assert!(stack.cli(&["status"]).await.ok().contains("on the worker /tmp/refold-"));
}

const LATER: &str = "
    ALTER TABLE ledger.records ADD lot text;
    CREATE INDEX records_by_lot ON ledger.records (ledger, lot);
    CREATE TYPE ledger.grade AS ENUM ('good', 'bad');
    CREATE TABLE ledger.lots (ledger integer NOT NULL, lot text, grade ledger.grade, PRIMARY KEY (ledger, lot));
    UPDATE ledger.records SET lot = id;
";

async fn assert_takes_a_later_migration(db: &Database) {
    stack_on(db).await.example().await;
    let later = Schema { name: LEDGER.name, migrations: [LEDGER.migrations, &[("9999_later", LATER)]].concat().leak() };
    let url = db.url.as_str().into();
    refold_platform::database::Database::open(&url, later, "test", Duration::from_secs(60)).await.unwrap();
    assert_eq!(db.rows("SELECT lot FROM ledger.records ORDER BY lot").await, ["I1", "I2", "R3"]);
}

#[tokio::test]
async fn a_later_migration_runs_on_plain_postgresql() {
    assert_takes_a_later_migration(&Database::on(&database::SHARED).await).await;
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_later_migration_runs_on_citus_and_its_new_table_is_distributed() {
    let db = citus::SHARED.distributed_database().await;
    assert_takes_a_later_migration(&db).await;
    assert!(distributed_tables(&db).await.contains(&"ledger.lots".to_owned()));
}

#[tokio::test]
#[ignore = "needs Citus"]
async fn a_backup_under_writes_goes_from_either_kind_of_database_to_either() {
    let plain = async || Database::on(&database::SHARED).await;
    let distributed = async || citus::SHARED.distributed_database().await;
    for source in [plain().await, distributed().await] {
        let stack = stack_on(&source).await;
        let mut workload = Workload::new(11);
        workload.write(&stack.ingest, 30).await;
        let backup = tokio::select! {
            backup = Backup::of(&source) => backup,
            () = workload.write(&stack.ingest, usize::MAX) => unreachable!(),
        };
        drop(stack);

        for place in [plain().await, distributed().await] {
            backup.replace(&place).await.ok();
            let restored = stack_on(&place).await;
            let ledger = restored.ingest.get("~").await.ok();
            assert!(ledger["commit"].as_i64() > Some(10));
            assert_eq!(ledger["worker"].is_string(), place.is_on_citus());
            workload.write(&restored.ingest, 5).await;
            restored.passes().await;
            assert!(place.count("view.stock_on('default', '2027-01-01')").await > 0);
        }
    }
}
