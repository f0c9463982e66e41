//! Stands between a service and PostgreSQL, and can stop a commit on its way there or its reply on the way back.
//!
//! A commit is a `COMMIT`, or the statement that closes a ledger's commit when it is sent outside a transaction.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::{Notify, oneshot};

use super::Database;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    BeforeCommit,
    AfterCommit,
}

/// A connection stopped at a commit. Dropping it cuts both sides.
pub struct Caught {
    client: TcpStream,
    server: UnixStream,
    message: Vec<u8>,
}

impl Caught {
    /// Cuts the service off. Awaiting the result lets the commit reach the server after all, and waits for its reply.
    pub fn strand(self) -> impl Future<Output = ()> {
        let Self { client, mut server, message } = self;
        drop(client);
        async move {
            server.write_all(&message).await.unwrap();
            server.read_u8().await.unwrap();
        }
    }
}

/// Follows enough of one connection's protocol to know a commit.
#[derive(Default)]
struct Session {
    closing_statements: Vec<Vec<u8>>,
    in_transaction: bool,
}

impl Session {
    fn commits(&mut self, message: &[u8]) -> bool {
        let name = |from: usize| message[from..].split(|byte| *byte == 0).next().unwrap().to_vec();
        if message[0] == b'P' && String::from_utf8_lossy(message).contains("ledger.store_commit(") {
            self.closing_statements.push(name(5));
        }
        let closes = message.len() > 6 && message[0] == b'B' && self.closing_statements.contains(&name(6));
        closes && !self.in_transaction || message.ends_with(b"COMMIT\0")
    }
}

#[derive(Default)]
struct Switches {
    trap: Mutex<Option<(When, oneshot::Sender<Caught>)>>,
    down: AtomicBool,
    silence: Notify,
}

pub struct Proxy {
    pub url: String,
    switches: Arc<Switches>,
}

impl Proxy {
    pub async fn to(db: &Database) -> Self {
        let (listener, switches) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Switches::default()));
        let url = format!("postgres://refold@{}/{}?sslmode=disable", listener.local_addr().unwrap(), db.name);
        let (socket, shared) = (db.socket.clone(), switches.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                client.set_nodelay(true).unwrap();
                tokio::spawn(pipe(client, UnixStream::connect(&socket).await.unwrap(), shared.clone()));
            }
        });
        Self { url, switches }
    }

    /// Catches the next commit.
    pub fn trap(&self, when: When) -> impl Future<Output = Caught> + use<> {
        let (spring, sprung) = oneshot::channel();
        *self.switches.trap.lock().unwrap() = Some((when, spring));
        async {
            tokio::time::timeout(std::time::Duration::from_secs(60), sprung).await.expect("no commit came").unwrap()
        }
    }

    /// While it is down, any connection that speaks is cut.
    pub fn set_down(&self, down: bool) {
        self.switches.down.store(down, Ordering::SeqCst);
    }

    /// The connections that are open now stay open and pass nothing, for ever. New ones work.
    pub fn silence(&self) {
        self.switches.silence.notify_waiters();
    }
}

async fn pipe(mut client: TcpStream, mut server: UnixStream, switches: Arc<Switches>) -> std::io::Result<()> {
    let (mut asked, mut answered) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let mut session = Session::default();
    let mut silenced = std::pin::pin!(switches.silence.notified());
    loop {
        tokio::select! {
            () = &mut silenced => std::future::pending().await,
            read = server.read(&mut answered) => match read? {
                0 => return Ok(()),
                length => {
                    session.in_transaction = answered[..length].ends_with(b"Z\0\0\0\x05T");
                    client.write_all(&answered[..length]).await?;
                }
            },
            read = client.read(&mut asked) => {
                let message = &asked[..read?];
                if message.is_empty() || switches.down.load(Ordering::SeqCst) {
                    return Ok(());
                }
                let commits = session.commits(message);
                let trap = switches.trap.lock().unwrap().take_if(|_| commits);
                if !matches!(trap, Some((When::BeforeCommit, _))) {
                    server.write_all(message).await?;
                }
                if let Some((when, spring)) = trap {
                    if when == When::AfterCommit {
                        server.read_u8().await?;
                    }
                    let _ = spring.send(Caught { client, server, message: message.to_vec() });
                    return Ok(());
                }
            }
        }
    }
}
