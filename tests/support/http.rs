//! Plain HTTP, as any user's program would speak it.

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use super::pluck;

/// One service. A path that starts with `~` is under the ledger.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub ledger: String,
    pub token: Option<String>,
    client: Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the body is JSON.
    pub json: Value,
}

impl Api {
    pub fn new(url: &str) -> Self {
        Self {
            url: url.into(),
            ledger: "default".into(),
            token: None,
            client: refold_platform::http::client().build().unwrap(),
        }
    }

    pub fn on(&self, ledger: &str) -> Self {
        Self { ledger: ledger.into(), ..self.clone() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let path = path.strip_prefix('~').map_or(path.into(), |rest| format!("/v1/ledgers/{}{rest}", self.ledger));
        let request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        self.token.iter().fold(request, |request, token| request.bearer_auth(token))
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request("GET", path)).await
    }

    pub async fn send(&self, method: &str, path: &str, body: Value) -> Answer {
        Answer::to(self.request(method, path).json(&body)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.send("POST", path, body).await
    }

    pub async fn post_text(&self, path: &str, content_type: &str, body: impl Into<reqwest::Body>) -> Answer {
        Answer::to(self.request("POST", path).header("content-type", content_type).body(body)).await
    }

    /// Some fields of each row of a list.
    pub async fn list(&self, path: &str, fields: &str) -> Vec<String> {
        pluck(&self.get(path).await.ok()["data"], fields)
    }

    /// The same, a few rows at a time.
    pub async fn list_by_pages(&self, path: &str, fields: &str, limit: usize) -> Vec<String> {
        let (mut rows, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self
                .get(&format!("{path}{}limit={limit}{cursor}", if path.contains('?') { '&' } else { '?' }))
                .await
                .ok();
            assert!(page["data"].as_array().unwrap().len() <= limit);
            rows.extend(pluck(&page["data"], fields));
            let Some(next) = page["next"].as_str() else { return rows };
            cursor = format!("&cursor={next}");
        }
    }

    /// The lines of an NDJSON stream, without the count that must end it.
    pub async fn lines(&self, path: &str) -> Vec<Value> {
        let mut lines: Vec<Value> =
            self.get(path).await.text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let last = lines.pop().unwrap();
        assert_eq!(last, serde_json::json!({ "kind": "count", "count": lines.len() }));
        lines
    }
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        Self::try_to(request).await.unwrap()
    }

    pub async fn try_to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers, text) = (response.status().as_u16(), response.headers().clone(), response.text().await?);
        Ok(Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.text);
        self.json
    }

    /// Checks that it is a problem document with this status and code.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!(self.headers.contains_key("retry-after"), [429, 503].contains(&status));
        self.json
    }
}
