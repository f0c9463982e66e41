//! Finds PostgreSQL's programs, or installs them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::error::{ClusterError, last_lines};

const OLDEST_MAJOR: u32 = 15;

/// Where Refold keeps its data unless told otherwise.
pub fn default_folder() -> PathBuf {
    let shared =
        env::var_os("XDG_DATA_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".local/share")));
    match shared {
        Some(shared) if !nix::unistd::geteuid().is_root() => shared.join("refold"),
        _ => "/var/lib/refold".into(),
    }
}

/// `major` is the version that made an existing cluster, which no other can open.
pub(super) fn find(given: Option<&Path>, major: Option<u32>) -> Result<PathBuf, ClusterError> {
    let fits = |folder: &PathBuf| {
        version(folder).is_some_and(|found| major.map_or(found >= OLDEST_MAJOR, |major| found == major))
    };
    let wanted = major.map_or(format!("{OLDEST_MAJOR} or later"), |major| major.to_string());
    if let Some(given) = given {
        let missing = || ClusterError::NotInstalled(format!("{wanted} in {}", given.display()));
        return given.canonicalize().ok().filter(fits).ok_or_else(missing);
    }
    if let Some(found) = candidates().find(fits) {
        return Ok(found);
    }
    let prefix = default_folder().join("binaries").join(major.unwrap_or(18).to_string());
    let mut install = Command::new("micromamba");
    install.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
    tracing::warn!("no PostgreSQL {wanted} was found; trying micromamba");
    match install.arg(format!("postgresql={}", major.unwrap_or(18))).output() {
        Ok(output) if output.status.success() => Ok(prefix.join("bin")),
        Ok(output) => Err(ClusterError::Program { program: "micromamba", output: last_lines(&output.stderr) }),
        Err(_) => Err(ClusterError::NotInstalled(wanted)),
    }
}

/// The folder of `pg_dump`, `pg_restore` and `psql` of a server's own version. What a later one writes, that server
/// could not take back.
pub fn client_programs(given: Option<&Path>, major: u32) -> Result<PathBuf, ClusterError> {
    let folders: Vec<_> = match given {
        Some(given) => vec![given.to_owned()],
        None => on_path("pg_dump").into_iter().chain(candidates()).collect(),
    };
    let fits = |folder: &PathBuf| version_of(&folder.join("pg_dump")) == Some(major);
    folders.into_iter().find(fits).ok_or(ClusterError::NoClient(major))
}

fn candidates() -> impl Iterator<Item = PathBuf> {
    on_path("postgres").into_iter().chain(std::iter::once_with(from_pg_config).flatten()).chain(installed())
}

fn on_path(program: &str) -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    // Following a link leads to the folder that has the other programs too.
    let real_folder = |folder: PathBuf| {
        let program = folder.join(program).canonicalize().ok()?;
        program.parent().map(Path::to_owned)
    };
    env::split_paths(&path).filter_map(real_folder).collect()
}

fn from_pg_config() -> Option<PathBuf> {
    let output = Command::new("pg_config").arg("--bindir").output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// Where package managers put each version, with the newest first.
fn installed() -> impl Iterator<Item = PathBuf> {
    let homes = [
        "/usr/lib/postgresql".into(),
        "/opt/homebrew/opt".into(),
        "/usr/local/opt".into(),
        default_folder().join("binaries"),
    ];
    homes.into_iter().flat_map(|home: PathBuf| {
        let entries = home.read_dir().into_iter().flatten().flatten();
        let mut folders: Vec<_> = entries.map(|entry| entry.path().join("bin")).collect();
        folders.sort();
        folders.into_iter().rev()
    })
}

fn version(folder: &Path) -> Option<u32> {
    version_of(&folder.join("postgres")).filter(|_| folder.join("initdb").exists())
}

fn version_of(program: &Path) -> Option<u32> {
    let output = Command::new(program).arg("--version").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}
