//! A webhook receiver on loopback that keeps what it is sent, and answers as a test tells it to.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::HeaderMap;
use axum::response::Response;
use refold_platform::signing::Secret;

use super::{Stack, Value, json, pluck, until};

#[derive(Clone, Copy, Debug)]
pub enum Behaviour {
    Status(u16),
    WithHeader(u16, &'static str, &'static str),
    Hang,
    /// 200 until it has had this many requests. Then it hangs, or answers with the status.
    WellFor(usize, Option<u16>),
    /// 200, and a body that never ends.
    Endless,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub body: Value,
}

impl Received {
    pub fn key(&self) -> &str {
        assert_eq!(self.headers["webhook-id"], self.headers["idempotency-key"]);
        self.headers["webhook-id"].to_str().unwrap()
    }

    pub fn is_signed_with(&self, secret: &Value) -> bool {
        secret.as_str().unwrap().parse::<Secret>().unwrap().verify(&self.headers, &self.bytes).is_ok()
    }
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<(Behaviour, Vec<Received>)>>,
}

impl Receiver {
    pub async fn start(behaviour: Behaviour) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver = Self {
            url: format!("http://{}/hook", listener.local_addr().unwrap()),
            state: Arc::new(Mutex::new((behaviour, Vec::new()))),
        };
        let shared = receiver.clone();
        let app = axum::Router::new().fallback(async move |headers, bytes| shared.answer(headers, bytes).await);
        tokio::spawn(axum::serve(listener, app.layer(DefaultBodyLimit::disable())).into_future());
        receiver
    }

    async fn answer(&self, headers: HeaderMap, bytes: Bytes) -> Response {
        let received =
            Received { at: Instant::now(), headers, body: serde_json::from_slice(&bytes).unwrap_or_default(), bytes };
        let behaviour = {
            let mut state = self.state.lock().unwrap();
            state.1.push(received);
            match state.0 {
                Behaviour::WellFor(requests, _) if state.1.len() <= requests => Behaviour::Status(200),
                Behaviour::WellFor(_, Some(status)) => Behaviour::Status(status),
                behaviour => behaviour,
            }
        };
        match behaviour {
            Behaviour::Status(status) => Response::builder().status(status).body("said the receiver\0".into()),
            Behaviour::WithHeader(status, name, value) => {
                Response::builder().status(status).header(name, value).body(Body::empty())
            }
            Behaviour::Hang | Behaviour::WellFor(..) => std::future::pending().await,
            Behaviour::Endless => {
                Response::builder().body(Body::from_stream(futures_util::stream::repeat_with(|| {
                    Ok::<_, std::io::Error>(vec![b'x'; 4096])
                })))
            }
        }
        .unwrap()
    }

    pub fn set(&self, behaviour: Behaviour) {
        self.state.lock().unwrap().0 = behaviour;
    }

    /// Subscribes it from the beginning, unless `terms` say otherwise.
    pub async fn subscribe(&self, stack: &Stack, name: &str, terms: Value) -> Value {
        let mut body = json!({ "url": self.url, "start": "beginning" });
        body.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
        stack.relay.send("PUT", &format!("~/subscriptions/{name}"), body).await.ok()
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().1.clone()
    }

    pub async fn until_received(&self, requests: usize) -> Vec<Received> {
        until("the receiver is called", async || self.received().len() >= requests).await;
        self.received()
    }

    /// Some fields of every event of every batch.
    pub fn events(&self, fields: &str) -> Vec<String> {
        self.received().iter().flat_map(|received| pluck(&received.body["data"]["events"], fields)).collect()
    }
}
