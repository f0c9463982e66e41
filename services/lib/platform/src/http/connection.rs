//! A handle on a client's connection. Closing it frees whatever is waiting to be written to a client that doesn't read.

use futures_util::future::{AbortHandle, Abortable};

tokio::task_local! {
    /// With HTTP/1, a handler runs in its connection's task.
    static CURRENT: Connection;
}

#[derive(Clone, Debug)]
pub struct Connection(Option<AbortHandle>);

impl Connection {
    /// Serves a connection until it ends or is closed.
    pub(super) fn serve<F: Future>(serving: F) -> impl Future<Output = ()> {
        let (handle, registration) = AbortHandle::new_pair();
        let serving = CURRENT.scope(Self(Some(handle)), serving);
        futures_util::FutureExt::map(Abortable::new(serving, registration), drop)
    }

    /// That of the request being handled. Outside a handler, closing it does nothing.
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or(Self(None))
    }

    pub fn close(&self) {
        if let Some(handle) = &self.0 {
            handle.abort();
        }
    }
}
