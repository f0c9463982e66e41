//! `refold up` and `refold demo`, as a newcomer meets them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::sys::signal::Signal;
use tokio::process::Command;

use crate::support::*;

fn up(port: u16, folder: &Path) -> Command {
    refold(&["up", "--port", &port.to_string(), "--data-dir", folder.to_str().unwrap()])
}

async fn started(command: &mut Command) -> Process {
    Process::start(command, "curl").await
}

async fn shell(script: &str) -> String {
    run(Command::new("sh").args(["-ec", script]).env("NO_PROXY", "*"), b"").await.ok()
}

#[tokio::test]
async fn the_readmes_curl_lines_lead_to_a_withdrawn_alert() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_ports());
    let mut stack = started(&mut up(port, folder.path())).await;
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let script = readme
        .split("```sh\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap())
        .find(|block| block.contains("curl"))
        .unwrap();
    let output = shell(&script.replace(":7070", &format!(":{port}")).replace(":7072", &format!(":{}", port + 2))).await;
    stack.end(Signal::SIGINT).await;
    let shown = readme.split("```csv\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(shown.contains("true") && output.replace('\r', "").ends_with(shown), "{output}");
}

#[tokio::test]
async fn up_keeps_its_data_through_ctrl_c_and_kill_and_explains_what_is_in_its_way() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_ports());
    let (data, view) = (folder.path().join("my data"), Api::new(&format!("http://127.0.0.1:{}", port + 2)));
    let mut first = started(&mut up(port, &data)).await;
    let greeting = first.log();
    let database = greeting.split_whitespace().find(|word| word.starts_with("postgresql://")).unwrap();
    let db = Database { name: String::new(), url: database.into(), socket: Default::default(), nodes: None };
    assert_eq!(db.rows("SHOW fsync").await, ["on"]);
    assert!(shell(greeting.lines().find(|line| line.contains("curl")).unwrap()).await.contains("applied"));

    let taken = run(&mut up(port, &folder.path().join("other")), b"")
        .await
        .failed(&[&format!("port {port} is already in use")]);
    let locked = run(&mut up(free_ports(), &data), b"").await.failed(&["in use by another refold"]);
    assert_eq!((taken.lines().count(), locked.lines().count()), (1, 1));

    first.end(Signal::SIGKILL).await;
    let mut second = started(&mut up(port, &data)).await;
    assert_eq!(second.end(Signal::SIGINT).await, Some(0));
    assert!(!data.join("postgres/postmaster.pid").exists());

    let token =
        run(&mut refold(&["token", "create", "me", "--role", "read", "--data-dir", data.to_str().unwrap()]), b"")
            .await
            .ok();
    let mut third = started(&mut up(port, &data)).await;
    assert_eq!(view.with_token(token.trim()).list("~/balances?min_sequence=2", "item close").await, ["NUT 100"]);
    run(&mut refold(&["token", "revoke", "me", "--data-dir", data.to_str().unwrap()]), b"").await.ok();
    assert_eq!(third.end(Signal::SIGTERM).await, Some(0));
}

/// Root tries it as `nobody`, and under a folder closed to others, as its home is. Anyone else is ordinary already.
#[tokio::test]
async fn up_works_for_an_ordinary_user_and_under_a_closed_folder() {
    let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir().unwrap();
    assert_eq!(started(&mut up(0, folder.path())).await.end(Signal::SIGINT).await, Some(0));
    if nix::unistd::geteuid().is_root() {
        let (home, nobody) = (tempfile::tempdir().unwrap(), nix::unistd::User::from_name("nobody").unwrap().unwrap());
        std::fs::copy(env!("CARGO_BIN_EXE_refold"), home.path().join("refold")).unwrap();
        std::os::unix::fs::chown(home.path(), Some(nobody.uid.as_raw()), None).unwrap();
        // Through a shell that retries, because a fork in another test may still hold the copy open for writing.
        let mut command = Command::new("sh");
        command
            .args(["-c", "until ./refold --version; do :; done; exec ./refold up --port 0"])
            .current_dir(home.path());
        command.env("HOME", home.path()).env_remove("XDG_DATA_HOME").uid(nobody.uid.as_raw()).gid(nobody.gid.as_raw());
        assert_eq!(started(&mut command).await.end(Signal::SIGINT).await, Some(0));
        assert!(home.path().join(".local/share/refold/postgres/PG_VERSION").exists());
    }
}

#[tokio::test]
async fn the_demo_tells_the_same_story_with_and_without_a_database() {
    let (real, memory) =
        (run(&mut refold(&["demo"]), b"").await.ok(), run(&mut refold(&["demo", "--memory"]), b"").await.ok());
    assert!(real.contains(&memory) && real.contains("verify: PASS"), "{real}");
    assert!(
        memory.contains("alert.withdrawn    BOLT at main  2026-01-01")
            && memory.contains("balance.withdrawn  BOLT at main  2026-01-03")
    );
}

#[tokio::test]
async fn up_can_fill_a_demo_ledger_once() {
    let (db, port) = (Database::new().await, free_ports());
    let urls = [0, 1, 2].map(|next| format!("http://127.0.0.1:{}", port + next));
    let mut commits = Vec::new();
    for _ in 0..2 {
        let mut stack =
            started(&mut refold(&["up", "--demo", "--port", &port.to_string(), "--database-url", &db.url])).await;
        let report = run(
            &mut refold(&["verify", "--json", "--ledger", "demo", "--ingest-url", &urls[0], "--view-url", &urls[2]]),
            b"",
        )
        .await
        .json();
        assert_eq!(
            (&report["verdict"], pluck(&report["blocked"], "item")),
            (&json!("BLOCKED"), vec!["GASKET-50".into()])
        );
        assert!(report["counts"]["balances"].as_i64() > Some(3_000));
        commits.push(report["boundary"]["commit"].clone());
        stack.end(Signal::SIGINT).await;
    }
    assert_eq!(commits[0], commits[1]);
}
