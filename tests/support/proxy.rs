//! Stands between a service and PostgreSQL, and can stop a COMMIT on its way there or its reply on the way back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::oneshot;

use super::Database;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    BeforeCommit,
    AfterCommit,
}

/// A connection stopped at a COMMIT. Dropping it cuts both sides.
pub struct Caught {
    _sockets: (TcpStream, UnixStream),
}

#[derive(Default)]
struct Switches {
    trap: Mutex<Option<(When, oneshot::Sender<Caught>)>>,
    down: AtomicBool,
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

    /// Catches the next COMMIT.
    pub fn trap(&self, when: When) -> impl Future<Output = Caught> + use<> {
        let (spring, sprung) = oneshot::channel();
        *self.switches.trap.lock().unwrap() = Some((when, spring));
        async {
            tokio::time::timeout(std::time::Duration::from_secs(60), sprung).await.expect("no COMMIT came").unwrap()
        }
    }

    /// While it is down, any connection that speaks is cut.
    pub fn set_down(&self, down: bool) {
        self.switches.down.store(down, Ordering::SeqCst);
    }
}

async fn pipe(mut client: TcpStream, mut server: UnixStream, switches: Arc<Switches>) -> std::io::Result<()> {
    let (mut asked, mut answered) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        tokio::select! {
            read = server.read(&mut answered) => match read? {
                0 => return Ok(()),
                length => client.write_all(&answered[..length]).await?,
            },
            read = client.read(&mut asked) => {
                let message = &asked[..read?];
                if message.is_empty() || switches.down.load(Ordering::SeqCst) {
                    return Ok(());
                }
                let trap = switches.trap.lock().unwrap().take_if(|_| message.ends_with(b"COMMIT\0"));
                if !matches!(trap, Some((When::BeforeCommit, _))) {
                    server.write_all(message).await?;
                }
                if let Some((when, spring)) = trap {
                    if when == When::AfterCommit {
                        server.read_u8().await?;
                    }
                    let _ = spring.send(Caught { _sockets: (client, server) });
                    return Ok(());
                }
            }
        }
    }
}
