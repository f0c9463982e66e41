//! Carries one connection's bytes both ways, and cuts it when waiting on, or believing the reply, would be wrong.
//! To sqlx a cut is a lost connection, which every caller already recovers from.

use std::io;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::time::sleep;

use super::encryption::Stream;
use super::health::{Abandoned, Health};
use super::server::Server;
use super::wire::{self, Messages};

pub(super) const CHUNK: usize = 32 << 10;
/// Silence is counted in ticks, so that a pause of this process is not held against the server.
const TICK: Duration = Duration::from_secs(1);

pub(super) struct Conversation<'a> {
    health: &'a Health,
    longest_wait: Duration,
    last_pid: &'a AtomicI32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pid: i32,
    /// Requests that still lack their `ReadyForQuery`.
    unanswered: u32,
    is_sending: bool,
    /// The client is slow to take a reply, which is no fault of the server's.
    is_delivering: bool,
    silence: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    ClientLeft,
    ServerLeft,
    Moved,
    Silent,
    ReadOnly,
    Unconfirmed,
}

impl<'a> Conversation<'a> {
    /// The startup message has been sent. `last_pid` is told the session's process id.
    pub fn new(health: &'a Health, longest_wait: Duration, last_pid: &'a AtomicI32) -> Self {
        Self { health, longest_wait, last_pid, state: Mutex::new(State { unanswered: 1, ..State::default() }) }
    }

    pub async fn carry(
        self,
        mut client: UnixStream,
        server: BufReader<Box<dyn Stream>>,
        mut current: watch::Receiver<Option<Server>>,
    ) {
        let (from_client, to_client) = client.split();
        let (from_server, to_server) = tokio::io::split(server);
        let end = tokio::select! {
            biased;
            // First, or a pool that closes the connection because of the move would pass for an orderly end.
            _ = current.changed() => End::Moved,
            end = self.pass_replies(from_server, to_client) => end.unwrap_or(End::ServerLeft),
            end = self.pass_requests(from_client, to_server) => end.unwrap_or(End::ClientLeft),
            () = self.until_too_silent() => End::Silent,
        };

        let State { pid, unanswered, silence, .. } = self.state.into_inner();
        match end {
            End::Silent => tracing::warn!(pid, ?silence, "cut a database connection that had gone silent"),
            End::Unconfirmed => tracing::warn!(pid, "a commit stopped waiting for the synchronous standby"),
            End::ReadOnly => self.health.doubted.notify_one(),
            End::ClientLeft | End::ServerLeft | End::Moved => {}
        }
        if matches!(end, End::Silent | End::Moved) || end == End::ClientLeft && unanswered > 0 {
            self.health.abandon(Abandoned { pid, at: Instant::now() });
        }
    }

    async fn pass_requests(
        &self,
        client: impl AsyncRead + Unpin,
        mut server: impl AsyncWrite + Unpin,
    ) -> io::Result<End> {
        let mut client = BufReader::with_capacity(CHUNK, client);
        let mut messages = Messages::default();
        loop {
            let chunk = client.fill_buf().await?;
            if chunk.is_empty() {
                return Ok(End::ClientLeft);
            }
            self.progress(|state| {
                messages.read(chunk, |kind, _| state.unanswered += u32::from(matches!(kind, wire::QUERY | wire::SYNC)));
                state.is_sending = true;
            });
            server.write_all(chunk).await?;
            server.flush().await?;
            self.progress(|state| state.is_sending = false);
            let length = chunk.len();
            client.consume(length);
        }
    }

    async fn pass_replies(
        &self,
        mut server: impl AsyncRead + Unpin,
        mut client: impl AsyncWrite + Unpin,
    ) -> io::Result<End> {
        let mut chunk = Vec::with_capacity(CHUNK);
        let mut messages = Messages::default();
        while server.read_buf(&mut chunk).await? > 0 {
            let mut end = None;
            self.progress(|state| {
                messages.read(&chunk, |kind, body| end = end.or(self.hear(state, kind, body)));
                state.is_delivering = true;
            });
            if end != Some(End::Unconfirmed) && client.write_all(&chunk).await.is_err() {
                return Ok(End::ClientLeft);
            }
            if let Some(end) = end {
                return Ok(end);
            }
            self.progress(|state| state.is_delivering = false);
            chunk.clear();
        }
        Ok(End::ServerLeft)
    }

    fn hear(&self, state: &mut State, kind: u8, body: &[u8]) -> Option<End> {
        match kind {
            wire::READY_FOR_QUERY => state.unanswered = state.unanswered.saturating_sub(1),
            wire::BACKEND_KEY_DATA => {
                state.pid = i32::from_be_bytes(*body.first_chunk()?);
                self.last_pid.store(state.pid, Ordering::Relaxed);
            }
            // Such a session may stay read-only after the server is writable again.
            wire::ERROR_RESPONSE if wire::has_field(body, wire::SQLSTATE, "25006") => return Some(End::ReadOnly),
            // A commit that is cancelled while it waits for the standby warns, and then reports success. A failover
            // can still lose it. The warning's text may be translated, so it is known by its routine.
            wire::NOTICE_RESPONSE if wire::has_field(body, wire::ROUTINE, "SyncRepWaitForLSN") => {
                return Some(End::Unconfirmed);
            }
            _ => {}
        }
        None
    }

    fn progress(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        state.silence = Duration::ZERO;
        change(&mut state);
    }

    /// It takes two unexplained ticks, because a reply may be on its way when the server's work is seen to have ended.
    async fn until_too_silent(&self) {
        let mut was_explained = true;
        loop {
            sleep(TICK).await;
            let mut state = self.state.lock();
            let is_waiting = (state.unanswered > 0 || state.is_sending) && !state.is_delivering;
            if !is_waiting {
                continue;
            }
            state.silence += TICK;
            let is_explained = self.health.explains(state.pid, state.silence);
            let is_lost = state.silence > self.health.patience && !is_explained && !was_explained;
            if is_lost || state.silence > self.longest_wait {
                return;
            }
            was_explained = is_explained;
        }
    }
}
