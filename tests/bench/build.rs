//! The CPU time of a clean release build, against that of the first release. Both are taken from git.

use std::process::Command;

use crate::cpu;
use crate::support::repository;
use crate::table::{Table, Target};

const FIRST_RELEASE: &str = "9a7bbb4";

pub fn measure(table: &mut Table) {
    let [then, now] = [FIRST_RELEASE, "HEAD"].map(cpu_seconds);
    table.compare("A clean release build, CPU time", "the first release", "s", Target::AtMost(2.0 / 3.0), now, then);
}

fn cpu_seconds(commit: &str) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder.path()).env_remove("CARGO_TARGET_DIR");
        assert!(command.status().unwrap().success(), "{program} {arguments:?}");
    };
    run("git", &["clone", "--quiet", repository(".").to_str().unwrap(), "."]);
    run("git", &["checkout", "--quiet", commit]);
    run("cargo", &["fetch", "--quiet", "--locked"]);
    let before = cpu::of(std::process::id());
    run("cargo", &["build", "--quiet", "--locked", "--release"]);
    cpu::of(std::process::id()) - before
}
