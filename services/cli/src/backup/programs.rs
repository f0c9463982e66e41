//! PostgreSQL's client programs, of a version that suits the server.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use anyhow::{Context, ensure};
use refold_platform::cluster::client_programs;
use refold_platform::database::{DatabaseUrl, server_major};
use tokio::process::Command;

pub struct Programs {
    folder: PathBuf,
    url: DatabaseUrl,
}

impl Programs {
    pub async fn find(url: &DatabaseUrl, given: Option<&Path>) -> anyhow::Result<Self> {
        let folder = client_programs(given, server_major(url).await?)?;
        Ok(Self { folder, url: url.clone() })
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.folder.join(program));
        command.stdin(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    /// A program that connects to the database. The password stays out of the process list.
    pub fn connected(&self, program: &str) -> Command {
        let (url, password) = self.url.split_password();
        let mut command = self.command(program);
        command.args(["--no-password", "--dbname", &url]);
        command.envs(password.map(|password| ("PGPASSWORD", password)));
        command
    }
}

/// Gives a program's output, or fails with what it complained of.
pub fn succeeded(output: std::io::Result<Output>) -> anyhow::Result<String> {
    let output = output.context("it cannot be run")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
