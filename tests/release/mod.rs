//! A program written against a release keeps working. Each folder `tests/fixtures/release-N` holds what one released
//! binary did, and this build must still do all of it. Additions pass, and prose is free to change.
//!
//! To record a new release, add its features to `script.rs`, and run:
//!
//! ```sh
//! REFOLD_RELEASE_BINARY=$PWD/target/release/refold cargo test --test refold -- --ignored record_the_next_release
//! ```

mod compare;
mod flags;
mod mask;
mod openapi;
mod player;
mod script;
mod sql;
mod step;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::compare::losses;
use self::player::Player;
use self::step::Step;
use crate::support::*;

const SERVICES: [&str; 3] = ["ingest", "relay", "consumer"];

/// One line of `run.ndjson`. It holds its own request, so a change to the script cannot change an old release's run.
#[derive(Serialize, Deserialize)]
struct Exchange {
    step: Step,
    result: Value,
}

fn this_build() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_refold"))
}

fn folder_of(release: usize) -> PathBuf {
    repository(&format!("tests/fixtures/release-{release}"))
}

fn releases() -> Vec<PathBuf> {
    let releases: Vec<_> = (1..).map(folder_of).take_while(|folder| folder.exists()).collect();
    assert!(!releases.is_empty(), "no release is recorded");
    releases
}

fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

#[track_caller]
fn assert_kept(what: &str, released: &Value, current: &Value) {
    let losses = losses(released, current);
    assert!(losses.is_empty(), "{what} is not as it was released:\n  {}", losses.join("\n  "));
}

async fn openapi_document(binary: &Path, service: &str) -> String {
    run(&mut refold_at(binary, &["openapi", service]), b"").await.ok()
}

#[tokio::test]
async fn released_requests_get_the_released_replies_and_events() {
    for release in releases() {
        let file = release.join("run.ndjson");
        let mut player = Player::start(this_build()).await;
        for (line, number) in fs::read_to_string(&file).unwrap().lines().zip(1..) {
            let Exchange { step, result } = serde_json::from_str(line).unwrap();
            let what = format!("the result of line {number} of {}, {},", file.display(), json!(step));
            assert_kept(&what, &result, &player.play(&step).await);
        }
    }
}

#[tokio::test]
async fn released_flags_keep_their_variables_and_defaults() {
    let current = flags::of_every_command(this_build()).await;
    for release in releases() {
        assert_kept("the command line", &read_json(&release.join("flags.json")), &current);
    }
}

#[tokio::test]
async fn released_openapi_documents_still_hold() {
    for service in SERVICES {
        let current = serde_json::from_str(&openapi_document(this_build(), service).await).unwrap();
        for release in releases() {
            let released = read_json(&release.join(format!("{service}.openapi.json")));
            let (released, current) = openapi::contracts(&released, &current);
            assert_kept(service, &released, &current);
        }
    }
}

#[tokio::test]
async fn released_sql_views_and_functions_keep_their_columns() {
    let player = Player::start(this_build()).await;
    let current = sql::views_and_functions(&player.db).await;
    for release in releases() {
        assert_kept("the SQL interface", &read_json(&release.join("sql.json")), &current);
    }
}

#[tokio::test]
#[ignore = "writes a fixture, from the binary that REFOLD_RELEASE_BINARY names"]
async fn record_the_next_release() {
    let binary = PathBuf::from(std::env::var_os("REFOLD_RELEASE_BINARY").expect("REFOLD_RELEASE_BINARY is set"));

    // The run is played on two stacks. Whatever differs between them is random, and needs a mask.
    let mut player = Player::start(&binary).await;
    let mut witness = Player::start(&binary).await;
    let mut exchanges = String::new();
    for step in script::steps() {
        let result = player.play(&step).await;
        assert_kept(&format!("played again, {}", json!(step)), &result, &witness.play(&step).await);
        exchanges += &serde_json::to_string(&Exchange { step, result }).unwrap();
        exchanges.push('\n');
    }

    let mut files = vec![
        ("run.ndjson".to_owned(), exchanges),
        ("flags.json".to_owned(), format!("{:#}\n", flags::of_every_command(&binary).await)),
        ("sql.json".to_owned(), format!("{:#}\n", sql::views_and_functions(&player.db).await)),
    ];
    for service in SERVICES {
        files.push((format!("{service}.openapi.json"), openapi_document(&binary, service).await));
    }

    let folder = (1..).map(folder_of).find(|folder| !folder.exists()).unwrap();
    fs::create_dir(&folder).unwrap();
    for (name, text) in files {
        fs::write(folder.join(name), text).unwrap();
    }
}
