//! What Refold is measured against.

use std::path::PathBuf;
use std::time::Instant;

use tokio::process::Command;

use crate::rig::discard;
use crate::support::{Database, repository, run};

pub async fn hardware() -> String {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split(": ").nth(1))
        .unwrap_or(std::env::consts::ARCH);
    let settings = "SELECT split_part(version(), ' ', 2), 'with fsync', current_setting('fsync'),
                    'and synchronous_commit', current_setting('synchronous_commit')";
    let cores = std::thread::available_parallelism().unwrap();
    format!("{cores} cores of {model}, PostgreSQL {}.", Database::new().await.rows(settings).await[0])
}

/// The hand-written SQL under `baseline/`, on fresh tables. Gives transactions a second.
pub async fn baseline(script: &str, clients: u32, seconds: u64) -> f64 {
    let db = Database::new().await;
    db.execute(concat!(include_str!("baseline/schema.sql"), include_str!("baseline/setup.sql"))).await;
    db.execute("CHECKPOINT").await;
    let script = repository(&format!("tests/bench/baseline/{script}.pgbench"));
    let flags = format!("-n -M prepared -c {clients} -j {} -T {seconds} -f", clients.min(2));
    let report =
        db.tool("pgbench", &[flags.split(' ').collect(), vec![script.to_str().unwrap()]].concat(), b"").await.stdout;
    discard(db).await;
    report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok()).unwrap()
}

/// `COPY` of tab-separated rows into a table with the two indexes that any ledger needs. Gives its seconds.
pub async fn copy(rows: &str) -> f64 {
    let db = Database::new().await;
    let table = r#"CREATE TABLE movements (id text COLLATE "C" PRIMARY KEY, item text COLLATE "C", location text COLLATE "C",
                       occurred_at timestamptz, day date, quantity numeric);
                   CREATE INDEX ON movements (item, location, day)"#;
    let mut connection = db.hold(table).await;
    db.execute("CHECKPOINT").await;
    let started = Instant::now();
    let mut copy = connection.copy_in_raw("COPY movements FROM STDIN").await.unwrap();
    copy.read_from(rows.as_bytes()).await.unwrap();
    copy.finish().await.unwrap();
    let seconds = started.elapsed().as_secs_f64();
    discard(db).await;
    seconds
}

/// Installs graphile-worker with npm, under the build's folder.
pub async fn install_graphile() -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("graphile");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("graphile.mjs"), include_str!("graphile.mjs")).unwrap();
    run(
        Command::new("npm").args(["install", "--silent", "--prefix", ".", "graphile-worker@0.17"]).current_dir(&folder),
        b"",
    )
    .await
    .ok();
    folder
}

/// Jobs a second, while some processes drain that many empty ones. Their start-up is not counted.
pub async fn graphile(folder: &PathBuf, jobs: i64, processes: usize) -> f64 {
    let db = Database::new().await;
    let node = async |task| {
        run(Command::new("node").args(["graphile.mjs", &db.url, task]).current_dir(folder), b"").await.ok()
    };
    node("migrate").await;
    let add = "SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(SELECT ('nothing', '{}', NULL, NULL, NULL, NULL,
               NULL, NULL)";
    db.execute(&format!("{add}::graphile_worker.job_spec FROM generate_series(1, {jobs}))); ANALYZE")).await;
    db.execute("CHECKPOINT").await;
    let times = futures_util::future::join_all((0..processes).map(|_| node("drain"))).await;
    let times: Vec<f64> =
        times.iter().flat_map(|times| times.split_whitespace()).map(|ms| ms.parse().unwrap()).collect();
    assert_eq!(db.count("graphile_worker.jobs").await, 0);
    discard(db).await;
    let (first, last) = (times.iter().copied().fold(f64::MAX, f64::min), times.iter().copied().fold(0.0, f64::max));
    jobs as f64 / (last - first) * 1e3
}
