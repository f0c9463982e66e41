//! `refold backup`, `restore` and `migrate`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use itertools::Itertools;
use nix::sys::signal::Signal;
use support::receiver::{Behaviour, Receiver};
use support::workload::Workload;
use tempfile::TempDir;

use crate::support::{self, *};

/// A backup file in a folder of its own.
pub struct Backup {
    path: String,
    _folder: TempDir,
}

impl Backup {
    async fn with(flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("my backup").to_str().unwrap().to_owned();
        run(&mut refold(&[&["backup", &path], flags].concat()), b"").await.ok();
        Self { path, _folder: folder }
    }

    pub async fn of(db: &Database) -> Self {
        Self::with(&["--database-url", &db.url]).await
    }

    async fn restore(&self, flags: &[&str]) -> Output {
        run(&mut refold(&[&["restore", &self.path], flags].concat()), b"").await
    }

    pub async fn replace(&self, db: &Database) -> Output {
        self.restore(&["--database-url", &db.url, "--replace"]).await
    }
}

async fn example_and_its_backup() -> (Stack, Backup) {
    let stack = Stack::start().await;
    stack.example().await;
    stack.catch_up().await;
    let backup = Backup::of(&stack.db).await;
    stack.correct().await;
    (stack, backup)
}

async fn assert_is_still_corrected(stack: &Stack) {
    assert_eq!(stack.viewed("~/balances", "close").await, ["70", "50", "100"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_backup_taken_under_writes_restores_into_an_empty_database_and_verifies() {
    let stack = Stack::start().await;
    let mut workload = Workload::new(7);
    workload.write(&stack.ingest, 30).await;
    let backup = tokio::select! {
        backup = Backup::of(&stack.db) => backup,
        () = workload.write(&stack.ingest, usize::MAX) => unreachable!(),
    };
    assert_eq!(std::fs::metadata(&backup.path).unwrap().permissions().mode() & 0o777, 0o600);

    let empty = Database::new().await;
    backup.restore(&["--database-url", &empty.url]).await.ok();
    let restored = Stack::on(empty.clone(), [&empty.url; 3], [&[], &[]]).await;
    assert!(restored.ingest.get("~").await.ok()["commit"].as_i64() > Some(10));
    restored.passes().await;
}

#[tokio::test]
async fn a_place_that_holds_data_is_replaced_only_when_told() {
    let (stack, backup) = example_and_its_backup().await;
    backup.restore(&["--database-url", &stack.db.url]).await.failed(&["holds data", "--replace"]);
    assert_is_still_corrected(&stack).await;

    backup.replace(&stack.db).await.ok();
    stack.write(&["I1 2 issue BOLT 2026-01-01 31"]).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["69", "49", "99"]);
    stack.passes().await;
}

#[tokio::test]
async fn a_database_that_holds_only_a_view_is_not_taken_for_empty() {
    let (stack, backup) = example_and_its_backup().await;
    let view = Database::new().await;
    view.restore("view", &stack.db.dump("view").await).await;
    backup.restore(&["--database-url", &view.url]).await.failed(&["holds data", "--replace"]);
}

#[tokio::test]
async fn a_folder_is_no_name_for_a_backup() {
    let folder = tempfile::tempdir().unwrap();
    let mut backup = refold(&["backup", "--data-dir"]);
    run(backup.arg(folder.path()).arg(folder.path()), b"").await.failed(&["is a folder"]);
}

#[tokio::test]
async fn a_restore_starts_a_new_epoch_for_subscribers() {
    let stack = Stack::start().await;
    let receiver = Receiver::start(Behaviour::Status(204)).await;
    stack.example().await;
    receiver.subscribe(&stack, "all", json!({})).await;
    stack.until_subscription("all", |all| all["lag"] == 0).await;
    let backup = Backup::of(&stack.db).await;
    // As if the clock had been a year fast.
    stack.db.execute("UPDATE ledger.subscriptions SET epoch = epoch + 31536000000 WHERE name = 'all'").await;
    let epoch = stack.relay.get("~/subscriptions/all").await.ok()["epoch"].as_i64().unwrap();

    backup.replace(&stack.db).await.ok();
    let batch = receiver.until_received(2).await[1].body["data"].clone();
    assert_eq!(pluck(&json!([batch]), "epoch after through"), [format!("{} 0 6", epoch + 1)]);
}

#[tokio::test]
async fn a_cut_or_foreign_file_is_refused_and_changes_nothing() {
    let (stack, backup) = example_and_its_backup().await;
    let whole = std::fs::read(&backup.path).unwrap();
    let of_a_later_format = [b"PGDMP\x01\x63", &whole[7..]].concat();
    for (bytes, words) in [
        (&whole[..whole.len() - 40], "is damaged or cut short"),
        (&whole[..whole.len() / 2], "cut short"),
        (&of_a_later_format, "a later version of PostgreSQL"),
        (b"item,location\n", "is not a Refold backup"),
    ] {
        std::fs::write(&backup.path, bytes).unwrap();
        backup.replace(&stack.db).await.failed(&[words]);
    }

    let other = Database::empty().await;
    other.execute("CREATE SCHEMA ledger; CREATE TABLE ledger.accounts ()").await;
    other.tool("pg_dump", &["--format=custom", "--file", &backup.path], b"").await;
    backup.replace(&stack.db).await.failed(&["it holds no ledger"]);
    assert_is_still_corrected(&stack).await;
}

#[tokio::test]
async fn another_programs_schema_is_never_replaced() {
    let (_stack, backup) = example_and_its_backup().await;
    let other = Database::empty().await;
    other.execute("CREATE SCHEMA ledger; CREATE TABLE ledger.accounts ()").await;
    backup.replace(&other).await.failed(&["a schema ledger that is not Refold's"]);
    assert_eq!(other.count("ledger.accounts").await, 0);
}

#[tokio::test]
async fn a_backup_of_a_newer_release_is_refused() {
    let (stack, _) = example_and_its_backup().await;
    stack.db.execute("UPDATE ledger.migrations SET version = 99 WHERE version = 1").await;
    let empty = Database::empty().await;
    Backup::of(&stack.db).await.replace(&empty).await.failed(&["newer release", "nothing was restored"]);
    assert_eq!(empty.count("pg_namespace WHERE nspname = 'ledger'").await, 0);
}

#[tokio::test]
async fn a_backup_of_an_older_release_is_migrated() {
    let old = Database::on(&support::database::SHARED).await;
    old.restore("ledger", include_str!("fixtures/format-1.sql")).await;
    let empty = Database::new().await;
    Backup::of(&old).await.replace(&empty).await.ok();
    Service::start("ingest", &empty.url, &["--no-migrate"]).await;
}

#[tokio::test]
async fn a_backup_that_cannot_be_migrated_changes_nothing() {
    let old = Database::on(&support::database::SHARED).await;
    old.restore("ledger", include_str!("fixtures/format-1.sql")).await;
    old.execute("CREATE TABLE ledger.losses ()").await;
    let (stack, _) = example_and_its_backup().await;
    Backup::of(&old).await.replace(&stack.db).await.failed(&["nothing was restored", "losses"]);
    assert_is_still_corrected(&stack).await;
}

/// Every right that has been granted in the two schemas.
async fn rights(db: &Database) -> Vec<String> {
    let dump = db.tool("pg_dump", &["--schema-only", "--schema=ledger", "--schema=view"], b"").await.stdout;
    let is_right = |line: &&str| ["GRANT", "REVOKE", "ALTER DEFAULT"].iter().any(|start| line.starts_with(start));
    dump.lines().filter(is_right).map(String::from).sorted().collect()
}

async fn migrated_with_rights_for(role: &str) -> Database {
    let db = Database::new().await;
    run(&mut refold(&["migrate", "--database-url", &db.url]), b"").await.ok();
    let grants = format!(
        "CREATE ROLE {role};
         GRANT USAGE ON SCHEMA ledger, view TO {role};
         GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA ledger TO {role};
         GRANT SELECT ON view.balances TO {role} WITH GRANT OPTION;
         GRANT SELECT (item) ON view.keys TO {role};
         GRANT USAGE ON SEQUENCE ledger.fences TO {role};
         REVOKE EXECUTE ON FUNCTION view.stock_on FROM PUBLIC;
         GRANT EXECUTE ON FUNCTION view.stock_on TO {role};
         ALTER DEFAULT PRIVILEGES IN SCHEMA view GRANT SELECT ON TABLES TO {role}"
    );
    db.execute(&grants).await;
    db
}

#[tokio::test]
async fn a_restore_keeps_the_rights_of_the_place_that_it_replaces() {
    let backup = Backup::of(&migrated_with_rights_for("revoked_since").await).await;
    let place = migrated_with_rights_for(r#""it's: the BI tool""#).await;
    let before = rights(&place).await;
    backup.replace(&place).await.ok();
    assert!(before.len() > 20);
    assert_eq!(rights(&place).await, before);
}

#[tokio::test]
async fn an_empty_place_gets_the_backups_rights_for_the_roles_that_it_has() {
    let source = migrated_with_rights_for(r#""it's still here""#).await;
    let expected = rights(&source).await;
    source.execute("CREATE ROLE gone; GRANT SELECT ON view.alerts TO gone").await;
    let backup = Backup::of(&source).await;
    source.execute("DROP OWNED BY gone; DROP ROLE gone").await;
    let empty = Database::empty().await;
    backup.restore(&["--database-url", &empty.url]).await.ok();
    assert_eq!(rights(&empty).await, expected);
}

#[tokio::test]
async fn neither_migrate_nor_a_failed_restore_leaves_a_mistyped_folder_behind() {
    let parent = tempfile::tempdir().unwrap();
    let mistyped = parent.path().join("no/such").to_str().unwrap().to_owned();
    run(&mut refold(&["migrate", "--data-dir", &mistyped]), b"").await.failed(&["holds no database"]);
    let foreign = repository("README.md");
    run(refold(&["restore", "--data-dir", &mistyped]).arg(foreign), b"").await.failed(&["not a Refold backup"]);
    assert_eq!(parent.path().read_dir().unwrap().count(), 0);
}

/// CI runs this with `REFOLD_POSTGRES_BIN` at version 18 too, which then is a move from the system's 15.
#[tokio::test]
async fn the_data_of_up_moves_to_another_folder_and_major_version_whether_or_not_it_runs() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    run(&mut refold(&["backup", "unwritten", "--data-dir", &old]), b"").await.failed(&["holds no database"]);
    assert!(!Path::new(&old).exists());

    let port = free_ports();
    let up = |folder| refold(&["up", "--port", &port.to_string(), "--data-dir", folder]);
    let mut first = Process::start(up(&old).env_remove("REFOLD_POSTGRES_BIN"), "curl").await;
    let ingest = || Api::new(&format!("http://127.0.0.1:{port}"));
    ingest().post("~/movements", record("a 1 receipt BOLT 2026-01-01 5")).await.ok();
    let file = format!("{old}.dump");
    run(refold(&["backup", &file, "--data-dir", &old]).env_remove("REFOLD_POSTGRES_BIN"), b"").await.ok();
    first.end(Signal::SIGINT).await;

    run(&mut refold(&["restore", &file, "--data-dir", &new]), b"").await.ok();
    Backup::with(&["--data-dir", &new]).await;
    let mut second = Process::start(&mut up(&new), "curl").await;
    ingest().post("~/movements", record("b 1 receipt BOLT 2026-01-02 5")).await.ok();
    assert_eq!(ingest().list("~/balances?item=BOLT&location=main", "close").await, ["5", "10"]);
    second.end(Signal::SIGINT).await;
}

#[tokio::test]
async fn a_service_that_may_not_migrate_says_what_to_run() {
    let db = Database::empty().await;
    let mut ingest = refold(&["ingest", "--listen", "127.0.0.1:0", "--database-url", &db.url, "--no-migrate"]);
    run(&mut ingest, b"").await.failed(&["is at migration 0", "refold migrate"]);
}

#[tokio::test]
async fn the_manuals_role_without_ddl_rights_is_enough_after_migrate_and_after_a_restore() {
    let db = Database::new().await;
    run(&mut refold(&["migrate", "--database-url", &db.url]), b"").await.ok();
    let manual = std::fs::read_to_string(repository("docs/operations.md")).unwrap();
    let grants = manual.split("```").find(|block| block.contains("GRANT")).unwrap().trim_start_matches("sql");
    db.execute(&format!("CREATE ROLE refold_service LOGIN; {grants}")).await;

    let url = db.url.replace("user=refold", "user=refold_service");
    let ingest = Service::start("ingest", &url, &["--no-migrate"]).await;
    let view = Service::start("consumer", &url, &["--no-migrate", "--view-secret", SECRET]).await;
    let relay =
        Service::start("relay", &url, &["--no-migrate", "--view-url", &view.url, "--view-secret", SECRET]).await;
    let stack = Stack { ingest, relay, view, db };
    stack.example().await;
    stack.correct().await;
    assert_is_still_corrected(&stack).await;
    assert_eq!(stack.db.sessions("usename <> 'refold_service'").await, 0);

    Backup::of(&stack.db).await.replace(&stack.db).await.ok();
    stack.write(&["I1 3 issue BOLT 2026-01-01 31"]).await;
    assert_eq!(stack.viewed("~/balances", "close").await, ["69", "49", "99"]);
}

#[tokio::test]
async fn with_require_token_a_database_without_tokens_does_not_open_the_service() {
    let ingest = Service::start("ingest", &Database::new().await.url, &["--require-token"]).await;
    ingest.get("~").await.refused(401, "unauthorized");
}

/// As when a ledger is deleted and another takes its name, after a backup from Citus has read the coordinator.
#[tokio::test]
async fn a_restore_gives_each_name_to_its_latest_head() {
    let db = Database::on(&support::database::SHARED).await;
    let stack = Stack::on(db.clone(), [&db.url; 3], [&[], &[]]).await;
    stack.example().await;
    stack.catch_up().await;
    drop(stack);
    db.execute(
        "INSERT INTO ledger.ledgers (id, name, time_zone) VALUES (7, 'default', 'UTC'), (8, 'new', 'UTC');
         INSERT INTO ledger.names VALUES (5, 'purged')",
    )
    .await;
    Backup::of(&db).await.replace(&db).await.ok();
    assert_eq!(db.rows("SELECT * FROM ledger.names ORDER BY id").await, ["1 null", "7 default", "8 new"]);
    assert_eq!(
        db.rows("SELECT name FROM ledger.deletions WHERE NOT is_delivered ORDER BY 1").await,
        ["default", "purged"]
    );
}
