//! A private PostgreSQL: one folder, one Unix socket, fsync on. `refold up`, the demo and the tests share it.

mod binaries;
mod error;
mod owner;

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use ring::digest::{SHA256, digest};
use tempfile::TempDir;

pub use binaries::{client_programs, default_folder};
pub use error::ClusterError;
use error::{at, last_lines};
use owner::Owner;

const SOCKET: &str = ".s.PGSQL.5432";
const SETTINGS: &str = "
# Set by refold.
listen_addresses = ''
max_connections = 400
shared_buffers = 512MB
max_wal_size = 4GB
wal_buffers = 16MB
";

/// Stops its server when it is dropped.
pub struct Cluster {
    binaries: PathBuf,
    folder: PathBuf,
    sockets: PathBuf,
    owner: Owner,
    server: Option<Child>,
    /// For a throwaway cluster: its folder, and the process that cleans up if this one is killed.
    throwaway: Option<(TempDir, Child)>,
    _lock: File,
}

impl Cluster {
    /// Starts the cluster under `folder`, and makes it first if need be. `binaries` overrides the search for them.
    pub fn start(folder: &Path, binaries: Option<&Path>) -> Result<Self, ClusterError> {
        fs::create_dir_all(folder).map_err(at(folder))?;
        let folder = folder.canonicalize().map_err(at(folder))?;
        let lock = File::create(folder.join("lock")).map_err(at(&folder))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => ClusterError::Locked(folder.clone()),
            TryLockError::Error(cause) => at(&folder)(cause),
        })?;

        let data = folder.join("postgres");
        let major = fs::read_to_string(data.join("PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
        let binaries = binaries::find(binaries, major)?;
        let owner = Owner::choose().map_err(at(&folder))?;
        let sockets = sockets_of(&folder);

        let mut cluster = Self { binaries, folder, sockets, owner, server: None, throwaway: None, _lock: lock };
        if major.is_none() {
            cluster.initialise()?;
        }
        cluster.revive()?;
        Ok(cluster)
    }

    /// A cluster that leaves nothing behind, however this process ends.
    pub fn throwaway(binaries: Option<&Path>) -> Result<Self, ClusterError> {
        let folder = tempfile::Builder::new().prefix("refold-data-").tempdir().map_err(at(&std::env::temp_dir()))?;
        let mut cluster = Self::start(folder.path(), binaries)?;
        // `read` returns when the pipe closes, which it does when this process is gone.
        let script = r#"read _; kill -QUIT "$(head -n 1 "$1/postgres/postmaster.pid")" && sleep 1; rm -rf "$1" "$2""#;
        let mut sweeper = Command::new("sh");
        sweeper.args(["-c", script, "sweeper"]).args([&cluster.folder, &cluster.sockets]).process_group(0);
        let sweeper = sweeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        cluster.throwaway = Some((folder, sweeper.map_err(at(Path::new("sh")))?));
        Ok(cluster)
    }

    /// For libpq and for Refold alike. The database `postgres` always exists.
    pub fn url(&self, database: &str) -> String {
        url(&self.sockets, database)
    }

    pub fn exists_under(folder: &Path) -> bool {
        folder.join("postgres").is_dir()
    }

    /// The URL of the cluster that another process is running under `folder`.
    pub fn url_under(folder: &Path) -> Option<String> {
        let sockets = sockets_of(&folder.canonicalize().ok()?);
        UnixStream::connect(sockets.join(SOCKET)).is_ok().then(|| url(&sockets, "postgres"))
    }

    pub fn socket(&self) -> PathBuf {
        self.sockets.join(SOCKET)
    }

    /// The folder of `postgres`, `pg_dump` and the rest.
    pub fn binaries(&self) -> &Path {
        &self.binaries
    }

    pub fn data(&self) -> PathBuf {
        self.folder.join("postgres")
    }

    pub fn pid(&self) -> Option<u32> {
        self.server.as_ref().map(Child::id)
    }

    /// In a folder of another name, so that an interrupted run leaves nothing that looks finished.
    fn initialise(&self) -> Result<(), ClusterError> {
        let fresh = self.folder.join("postgres.new");
        let _ = fs::remove_dir_all(&fresh);
        self.owner.private_folder(&fresh).map_err(at(&fresh))?;
        let (mut initdb, _way_in) = self.owner.command(&self.binaries.join("initdb"), &fresh).map_err(at(&fresh))?;
        initdb.args(["--username=refold", "--auth=trust", "--encoding=UTF8", "--locale=C", "--data-checksums"]);
        let output = initdb.output().map_err(at(&self.binaries))?;
        if !output.status.success() {
            return Err(ClusterError::Program { program: "initdb", output: last_lines(&output.stderr) });
        }
        let settings = fresh.join("postgresql.conf");
        let defaults = fs::read_to_string(&settings).map_err(at(&settings))?;
        fs::write(&settings, defaults + SETTINGS).map_err(at(&settings))?;
        fs::rename(&fresh, self.data()).map_err(at(&self.data()))
    }

    /// Starts the server unless it is running, and waits until it takes connections.
    pub fn revive(&mut self) -> Result<(), ClusterError> {
        if self.server.as_mut().is_some_and(|server| matches!(server.try_wait(), Ok(None))) {
            return Ok(());
        }
        self.server = None;
        self.owner.private_folder(&self.sockets).map_err(at(&self.sockets))?;
        // A server that answers here was left by a killed refold: the folder's lock says that nobody owns it.
        if UnixStream::connect(self.socket()).is_ok()
            && let Some((pid, _)) = self.pid_file()
        {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGINT);
        }
        let log = self.folder.join("postgres.log");
        let deadline = Instant::now() + Duration::from_secs(20);
        loop {
            // While the pid file stands, the last server's processes may still be on their way out.
            let may_be_held = self.pid_file().is_some() && Instant::now() < deadline;
            match self.launch(&log).map_err(at(&self.data()))? {
                true => return Ok(()),
                false if may_be_held => sleep(Duration::from_millis(100)),
                false => {
                    return Err(ClusterError::Program {
                        program: "postgres",
                        output: last_lines(&fs::read(&log).unwrap_or_default()),
                    });
                }
            }
        }
    }

    /// False if the server exits before it is ready.
    fn launch(&mut self, log: &Path) -> io::Result<bool> {
        let log = File::options().create(true).append(true).open(log)?;
        let (mut postgres, _way_in) = self.owner.command(&self.binaries.join("postgres"), &self.data())?;
        // Its own process group keeps Ctrl-C from stopping it before the services have drained.
        postgres.args(["-p", "5432", "-k"]).arg(&self.sockets).stdout(Stdio::null()).stderr(log).process_group(0);
        let mut server = postgres.spawn()?;
        while self.pid_file() != Some((server.id(), true)) {
            if server.try_wait()?.is_some() {
                return Ok(false);
            }
            sleep(Duration::from_millis(10));
        }
        self.server = Some(server);
        Ok(true)
    }

    /// The server's process id, and whether it is ready.
    fn pid_file(&self) -> Option<(u32, bool)> {
        let text = fs::read_to_string(self.data().join("postmaster.pid")).ok()?;
        let pid = text.lines().next()?.parse().ok().filter(|&pid| pid > 1)?;
        Some((pid, text.lines().nth(7).is_some_and(|status| status.trim() == "ready")))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(mut server) = self.server.take()
            && matches!(server.try_wait(), Ok(None))
        {
            let signal = if self.throwaway.is_some() { Signal::SIGQUIT } else { Signal::SIGINT };
            let _ = kill(Pid::from_raw(server.id() as i32), signal);
            let _ = server.wait();
            let _ = fs::remove_dir_all(&self.sockets);
        }
        if let Some((_, sweeper)) = &mut self.throwaway {
            let _ = sweeper.kill();
            let _ = sweeper.wait();
        }
    }
}

/// A socket's path holds about 100 bytes, which a data folder's may exceed.
fn sockets_of(folder: &Path) -> PathBuf {
    let hash = digest(&SHA256, folder.as_os_str().as_encoded_bytes());
    let hex: String = hash.as_ref()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("/tmp/refold-{hex}").into()
}

fn url(sockets: &Path, database: &str) -> String {
    format!("postgresql:///{database}?host={}&port=5432&user=refold", sockets.display())
}
