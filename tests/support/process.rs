//! The `refold` binary as a child process.

use std::ops::Deref;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicU16, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::{Api, until};

pub fn refold(arguments: &[&str]) -> Command {
    refold_at(Path::new(env!("CARGO_BIN_EXE_refold")), arguments)
}

/// Any build of it, untouched by the `REFOLD_*` variables of whoever runs the tests.
pub fn refold_at(binary: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary);
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("REFOLD_") && name != "REFOLD_POSTGRES_BIN") {
        command.env_remove(name);
    }
    command.args(arguments).kill_on_drop(true);
    command
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Checks that it failed, and said each of these things.
    #[track_caller]
    pub fn failed(self, words: &[&str]) -> String {
        assert!(self.code > 0 && words.iter().all(|word| self.stderr.contains(word)), "wanted {words:?} in {self:?}");
        self.stderr
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

pub async fn run(command: &mut Command, input: &[u8]) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let (_, output) = tokio::join!(async move { stdin.write_all(input).await }, child.wait_with_output());
    let output = output.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
    Output { code: output.status.code().unwrap_or(-1), stdout, stderr }
}

/// The first of three free ports in a row. They lie below those that the kernel hands out, so that a service can
/// stop and find its port again.
pub fn free_ports() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let candidates = std::iter::repeat_with(|| {
        10_000 + (std::process::id() % 10) as u16 * 2_000 + TAKEN.fetch_add(3, Ordering::Relaxed)
    });
    { candidates }
        .find(|first| (0..3).all(|next| std::net::TcpListener::bind(("127.0.0.1", first + next)).is_ok()))
        .unwrap()
}

/// Killed when it is dropped.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    /// Starts it, and waits until it has printed `ready`.
    pub async fn start(command: &mut Command, ready: &str) -> Self {
        let log = NamedTempFile::new().unwrap();
        let [out, err] = [(); 2].map(|()| std::fs::File::options().append(true).open(log.path()).unwrap());
        let mut process = Self {
            child: command.stdin(Stdio::null()).stdout(out).stderr(err).kill_on_drop(true).spawn().unwrap(),
            log,
        };
        until(ready, async || {
            assert!(process.child.try_wait().unwrap().is_none(), "it ended: {}", process.log());
            process.log().contains(ready)
        })
        .await;
        process
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into()
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
        if signal == Signal::SIGSTOP {
            // Its other threads run on until one of them has taken the signal.
            waitpid(Pid::from_raw(self.pid() as i32), Some(WaitPidFlag::WUNTRACED)).unwrap();
        }
    }

    /// Sends a signal, and gives the exit code.
    pub async fn end(&mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.child.wait().await.unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            eprintln!(
                "--- a process's last lines\n{}",
                Vec::from_iter(log.lines().skip(log.lines().count().saturating_sub(12))).join("\n")
            );
        }
    }
}

/// One service, which can be stopped and started again at the same address.
pub struct Service {
    pub api: Api,
    pub process: Process,
    arguments: Vec<String>,
}

impl Service {
    pub async fn start(name: &str, database_url: &str, flags: &[&str]) -> Self {
        Self::start_at(Path::new(env!("CARGO_BIN_EXE_refold")), name, database_url, flags).await
    }

    /// Any build of it. It starts again as this one.
    pub async fn start_at(binary: &Path, name: &str, database_url: &str, flags: &[&str]) -> Self {
        let address = format!("127.0.0.1:{}", free_ports());
        let arguments = [&[name, "--listen", &address, "--database-url", database_url], flags].concat();
        let process = Process::start(&mut refold_at(binary, &arguments), "listening on").await;
        Self {
            api: Api::new(&format!("http://{address}")),
            process,
            arguments: arguments.into_iter().map(String::from).collect(),
        }
    }

    pub async fn kill(&mut self) {
        self.process.end(Signal::SIGKILL).await;
    }

    pub async fn start_again(&mut self) {
        self.process = Process::start(refold(&[]).args(&self.arguments), "listening on").await;
        self.api = Api::new(&self.api.url);
    }

    pub async fn restart(&mut self) {
        self.kill().await;
        self.start_again().await;
    }
}

impl Deref for Service {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
