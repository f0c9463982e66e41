//! Serving a service's API, and draining it.

use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::{Api, Service, http};

impl Service {
    pub fn serve(self, listener: TcpListener, api: Api) -> Running {
        tracing::info!(service = %self.name, address = %self.address, open = self.access.is_open(), "listening");
        if let Some(url) = self.public_url().filter(|_| self.access.is_open()) {
            tracing::warn!(
                service = %self.name,
                "with no tokens set up, anyone who reaches {} may read and change everything; \
                 run `refold token create`, and start with --require-token",
                url.origin(),
            );
        }
        let stopping = self.stopping.clone();
        let drained = tokio::spawn(async move {
            let app = http::Stack::new(&self, api);
            http::serve(listener, app, self.options.read_timeout, &self.stopping).await;
            self.tasks.close();
            self.tasks.wait().await;
        });
        Running { stopping, drained }
    }
}

pub struct Running {
    stopping: CancellationToken,
    drained: JoinHandle<()>,
}

impl Running {
    /// Takes no more connections, and waits for the requests and deliveries in progress, for up to 25 seconds.
    pub async fn drain(self) {
        self.drain_until(Instant::now() + Duration::from_secs(25)).await;
    }

    pub async fn drain_until(self, deadline: Instant) {
        self.stopping.cancel();
        if timeout_at(deadline, self.drained).await.is_err() {
            tracing::warn!("stopped before all work in progress had finished");
        }
    }
}
