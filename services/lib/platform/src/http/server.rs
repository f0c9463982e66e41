//! The accept loop. Unlike axum's own, it gives up on a client that never finishes its headers.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::connection::Connection;
use super::stack::Stack;

/// What a connection may buffer, which is also the most that a request's line and headers may take.
const BUFFER_BYTES: usize = 32 << 10;

pub(crate) async fn serve(listener: TcpListener, stack: Stack, read_timeout: Duration, stopping: &CancellationToken) {
    let stack = Arc::new(stack);
    let connections = TaskTracker::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(read_timeout).max_buf_size(BUFFER_BYTES);
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((socket, _)) => {
                let serving = serve_connection(socket, http.clone(), stack.clone(), stopping.child_token());
                connections.spawn(Connection::serve(serving));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// In HTTP/1.0, which nginx speaks to us by default, closing the connection is how a stream ends. So a socket is set
/// to be reset, even if the process is killed, until it is known that no reply on it was left unfinished.
async fn serve_connection(mut socket: TcpStream, http: http1::Builder, stack: Arc<Stack>, stopping: CancellationToken) {
    let _ = socket.set_nodelay(true);
    let _ = socket.set_zero_linger();
    let served = {
        let respond = service_fn(|request| stack.respond(request).map(Ok::<_, Infallible>));
        let mut connection = pin!(http.serve_connection(TokioIo::new(&mut socket), respond));
        match stopping.run_until_cancelled(connection.as_mut()).await {
            Some(served) => served,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    };
    let has_failed_reply = served.is_err_and(|error| error.is_user());
    if !has_failed_reply {
        #[expect(deprecated, reason = "only a linger above zero blocks the thread")]
        let _ = socket.set_linger(None);
    }
}
