//! Why the private PostgreSQL cannot be started.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("the data folder {} is in use by another refold; stop it, or give another --data-dir", .0.display())]
    Locked(PathBuf),
    #[error(
        "no PostgreSQL {0} was found; install it (`apt install postgresql`, `brew install postgresql`) or give --database-url"
    )]
    NotInstalled(String),
    #[error("no pg_dump of version {0} was found; install PostgreSQL's client, or give --postgres-bin")]
    NoClient(u32),
    #[error("cannot use {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: io::Error },
    #[error("{program} failed: {output}")]
    Program { program: &'static str, output: String },
}

/// Names the path that an I/O error is about.
pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> ClusterError {
    move |cause| ClusterError::Folder { path: path.to_owned(), cause }
}

/// The end of a program's output, where it says why it failed.
pub(super) fn last_lines(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    let lines: Vec<_> = output.lines().collect();
    lines[lines.len().saturating_sub(2)..].join(" ")
}
