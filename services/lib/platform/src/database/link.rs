//! The way from sqlx to the server.
//!
//! sqlx dials one host, waits for ever, and has no hook for its socket. So it is pointed at a private Unix socket in
//! this process. Behind that, the link dials whichever server is current, encrypts, and keeps the deadlines.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::conversation::{CHUNK, Conversation};
use super::encryption::Stream;
use super::health::Health;
use super::server::Server;
use super::target::Target;
use super::wire;

/// Takes connections until it is dropped. Those that it has taken go on.
pub(super) struct Link {
    pub options: PgConnectOptions,
    route: Arc<Route>,
    _accepting: AbortOnDropHandle<()>,
    _folder: Folder,
}

pub(super) struct Deadlines {
    pub connecting: Duration,
    /// Ends a wait even while the server says that it is working.
    pub longest_wait: Duration,
}

struct Route {
    target: Arc<Target>,
    health: Arc<Health>,
    deadlines: Deadlines,
    last_pid: AtomicI32,
}

impl Link {
    /// Its tasks run on the current runtime, which should be the one that uses the connections.
    pub fn open(target: Arc<Target>, health: Arc<Health>, deadlines: Deadlines) -> io::Result<Self> {
        let folder = Folder::new()?;
        let options = target.login.clone().socket(folder.path());
        let listener = UnixListener::bind(folder.path().join(format!(".s.PGSQL.{}", options.get_port())))?;
        let route = Arc::new(Route { target, health, deadlines, last_pid: AtomicI32::new(0) });
        let accepting = AbortOnDropHandle::new(tokio::spawn(accept(listener, route.clone())));
        Ok(Self { options, route, _accepting: accepting, _folder: folder })
    }

    /// The process id that the server gave at the last login.
    pub fn last_pid(&self) -> i32 {
        self.route.last_pid.load(Ordering::Relaxed)
    }
}

async fn accept(listener: UnixListener, route: Arc<Route>) {
    loop {
        match listener.accept().await {
            Ok((client, _)) if is_this_process(&client) => drop(tokio::spawn(route.clone().serve(client))),
            Ok(_) => {}
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

/// Another process would borrow this one's identity: its user, its address or its client certificate.
fn is_this_process(client: &UnixStream) -> bool {
    client.peer_cred().is_ok_and(|peer| peer.pid() == Some(std::process::id() as i32))
}

impl Route {
    async fn serve(self: Arc<Self>, mut client: UnixStream) -> io::Result<()> {
        let startup = wire::read_startup(&mut client).await?;
        let mut current = self.health.server();
        let server = current.borrow_and_update().clone();
        let limit = self.deadlines.connecting;
        let greeted = timeout(limit, self.greet(server, &startup)).await;
        let server = match greeted.unwrap_or_else(|_| Err(io::Error::other(format!("no answer within {limit:?}")))) {
            Ok(server) => server,
            Err(cause) => return client.write_all(&wire::refusal(&cause.to_string())).await,
        };
        let conversation = Conversation::new(&self.health, self.deadlines.longest_wait, &self.last_pid);
        conversation.carry(client, server, current).await;
        Ok(())
    }

    /// Waits for the first reply too, since TLS 1.3 refuses a client's certificate only after the handshake.
    async fn greet(&self, server: Option<Server>, startup: &[u8]) -> io::Result<BufReader<Box<dyn Stream>>> {
        let server = server.ok_or(io::Error::other("no suitable server answers"))?;
        let mut stream = BufReader::with_capacity(CHUNK, server.dial(&self.target.encryption).await?);
        stream.write_all(startup).await?;
        stream.flush().await?;
        stream.fill_buf().await?;
        Ok(stream)
    }
}

#[cfg(not(target_os = "linux"))]
type Folder = tempfile::TempDir;

/// A name in Linux's abstract namespace, which needs no writable disk and leaves nothing behind after a kill.
#[cfg(target_os = "linux")]
struct Folder(std::path::PathBuf);

#[cfg(target_os = "linux")]
impl Folder {
    fn new() -> io::Result<Self> {
        Ok(Self(format!("\0refold-{}", uuid::Uuid::new_v4()).into()))
    }

    fn path(&self) -> &std::path::Path {
        &self.0
    }
}
