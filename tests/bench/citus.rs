//! Where a commit's CPU time goes on Citus. Each of eight clients appends to a ledger of its own, so that no two
//! requests share a commit, and ingest runs alone.

use futures_util::future::join_all;
use refold_platform::cluster::Cluster;

use crate::support::citus::Citus;
use crate::support::{Database, SECRET, Service, Stack, database, json, record};
use crate::table::Table;
use crate::{Options, cpu, rig};

const CLIENTS: usize = 8;
const COMMITS_EACH: usize = 250;

pub async fn measure(options: &Options, table: &mut Table) {
    let citus = Citus::start();
    let plain = Database::on(&database::SHARED).await;
    let distributed = citus.only_database().await;
    // The tests gather these statistics, and they would count here.
    distributed.execute("SELECT run_command_on_all_nodes('ALTER SYSTEM SET pg_stat_statements.track = none')").await;
    distributed.execute("SELECT run_command_on_all_nodes('SELECT pg_reload_conf()')").await;
    let on_plain = start(&plain).await;
    let on_citus = start(&distributed).await;

    let nodes = [vec![&*database::SHARED], vec![&citus.coordinator], citus.workers.iter().collect()];
    for round in 1..=options.rounds {
        let [alone] = cpu_ms_a_commit([&nodes[0]], append(&on_plain, round)).await;
        let [coordinator, workers] = cpu_ms_a_commit([&nodes[1], &nodes[2]], append(&on_citus, round)).await;
        table.figure("CPU time of a commit on plain PostgreSQL", "ms", alone);
        table.figure("The same on Citus's coordinator", "ms", coordinator);
        table.figure("The same on its worker", "ms", workers);
    }
    for (ingest, db) in [(on_plain, plain), (on_citus, distributed)] {
        let view = Service::start("consumer", &db.url, &["--view-secret", SECRET]).await;
        let relay = Service::start("relay", &db.url, &["--view-url", &view.url, "--view-secret", SECRET]).await;
        rig::verify(&Stack { ingest, relay, view, db }).await;
    }
}

fn ledger(client: usize) -> String {
    if client == 0 { "default".into() } else { format!("shop-{client}") }
}

async fn start(db: &Database) -> Service {
    let ingest = Service::start("ingest", &db.url, &[]).await;
    for client in 0..CLIENTS {
        ingest.on(&ledger(client)).send("PUT", "~", json!({})).await.ok();
    }
    append(&ingest, 0).await;
    ingest
}

async fn append(ingest: &Service, round: usize) {
    let client = async |client| {
        for number in 0..COMMITS_EACH {
            let movement =
                record(&format!("m{round}-{number} 1 receipt K{} 2026-01-{:02} 1", number % 50, round % 28 + 1));
            ingest.on(&ledger(client)).post("~/movements", movement).await.ok();
        }
    };
    join_all((0..CLIENTS).map(client)).await;
}

/// For each group of servers.
async fn cpu_ms_a_commit<const N: usize>(groups: [&Vec<&Cluster>; N], work: impl Future<Output = ()>) -> [f64; N] {
    let seconds = |group: &Vec<&Cluster>| group.iter().map(|node| cpu::of_family(node.pid().unwrap())).sum::<f64>();
    let before = groups.map(seconds);
    work.await;
    let after = groups.map(seconds);
    std::array::from_fn(|place| (after[place] - before[place]) * 1e3 / (CLIENTS * COMMITS_EACH) as f64)
}
