//! The database URL: several hosts, and parameters that must not be dropped in silence.

use crate::support::{self, *};

fn url_of(servers: &[&Database], query: &str) -> String {
    let folders: Vec<_> = servers.iter().map(|db| db.socket.parent().unwrap().to_str().unwrap()).collect();
    format!("postgres://refold@/{}?host={}&{query}", servers[0].name, folders.join(","))
}

async fn set_read_only(db: &Database, is_read_only: bool) {
    db.execute(&format!("ALTER SYSTEM SET default_transaction_read_only = {is_read_only}")).await;
    db.execute("SELECT pg_reload_conf()").await;
    let has_changed = async || (db.rows("SHOW transaction_read_only").await == ["on"]) == is_read_only;
    until("the setting holds", has_changed).await;
}

async fn migrate(url: &str) -> Output {
    run(&mut refold(&["migrate", "--database-url", url]), b"").await
}

#[tokio::test]
async fn a_service_follows_the_writable_one_of_several_hosts() {
    let servers = [support::database::cluster(), support::database::cluster()];
    let [first, second] = servers.each_ref().map(|server| Database::named(server, "postgres"));
    migrate(&first.url).await.ok();
    set_read_only(&first, true).await;
    let url = url_of(&[&first, &second], "target_session_attrs=read-write");
    let ingest = Service::start("ingest", &url, &[]).await;
    ingest.post("~/movements", record("a 1 cancel")).await.ok();

    set_read_only(&second, true).await;
    until("it has no server", async || ingest.get("/readyz").await.text.contains("target_session_attrs")).await;
    migrate(&url).await.failed(&["it is not read-write"]);
    set_read_only(&first, false).await;
    until("it writes again", async || ingest.post("~/movements", record("b 1 cancel")).await.status == 200).await;

    assert_eq!(first.rows("SELECT id FROM ledger.records").await, ["b"]);
    assert_eq!(second.rows("SELECT id FROM ledger.records").await, ["a"]);
}

#[tokio::test]
async fn hosts_that_refuse_or_stay_silent_are_passed_over() {
    let db = Database::new().await;
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let ports = format!("{},{}", free_ports(), silent.local_addr().unwrap().port());
    let url = format!("postgres://refold@/{}?host=127.0.0.1,127.0.0.1", db.name);

    let neither = format!("{url}&port={ports}&connect_timeout=1");
    migrate(&neither).await.failed(&["Connection refused", "no answer within 1s"]);
    let folder = db.socket.parent().unwrap().display();
    migrate(&format!("{url},{folder}&port={ports},5432&connect_timeout=4")).await.ok();
}

#[tokio::test]
async fn a_parameter_that_cannot_be_honoured_is_refused_by_name() {
    let db = Database::new().await;
    for (query, words) in [
        ("sslmod=require", &["\"sslmod\"", "sslmode"][..]),
        ("sslmode=verify", &["sslmode", "verify-full"]),
        ("channel_binding=require", &["channel_binding=require", "sslmode=verify-full"]),
        ("gssencmode=require", &["gssencmode"]),
        ("require_auth=scram-sha-256", &["require_auth"]),
        ("sslrootcert=system&sslmode=require", &["verify-full"]),
        ("sslrootcert=/absent.pem", &["/absent.pem"]),
        ("target_session_attrs=master", &["read-write"]),
        ("target_session_attrs=standby", &["it is not standby"]),
        ("port=1,2", &["differ in length"]),
    ] {
        migrate(&url_of(&[&db], query)).await.failed(words);
    }
    let mut misspelt = refold(&["migrate", "--database-url", &db.url]);
    run(misspelt.env("PGSSLMODE", "required"), b"").await.failed(&["PGSSLMODE", "\"required\""]);
}

#[tokio::test]
async fn the_drivers_own_spellings_are_still_read() {
    let db = Database::new().await;
    let query = "ssl-mode=DISABLE&statement-cache-capacity=50&application_name=x&keepalives=1";
    migrate(&url_of(&[&db], query)).await.ok();
    for options in ["options=-c+default_transaction_read_only%3Don", "options[default_transaction_read_only]=on"] {
        let url = url_of(&[&db], &format!("{options}&target_session_attrs=read-write"));
        migrate(&url).await.failed(&["it is not read-write"]);
    }
}
