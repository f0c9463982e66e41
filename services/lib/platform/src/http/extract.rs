//! Path and query extractors whose refusals are problems.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use refold_protocol::Invalid;
use serde::de::DeserializeOwned;

use crate::Problem;
use crate::access::Caller;

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|refusal| Problem::new(StatusCode::BAD_REQUEST, "invalid_path", refusal.body_text()))
    }
}

/// Some of the query's parameters. A handler may take several of these: the guard has already refused every
/// parameter that the route does not declare.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> Query<T> {
    pub fn of(uri: &Uri) -> Result<T, Problem> {
        let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let query = serde_urlencoded::Deserializer::new(pairs);
        serde_path_to_error::deserialize(query).map_err(|error| {
            let (field, invalid) = field_fault(&error);
            Problem::parameter(&field, invalid)
        })
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Self::of(&parts.uri).map(Self)
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let caller = parts.extensions.get().cloned();
        caller.ok_or_else(|| Problem::internal("an unguarded route asked for its caller"))
    }
}

/// The field that serde stumbled on, and why. Serde names a missing or repeated field only in its message.
pub(super) fn field_fault(error: &serde_path_to_error::Error<impl std::fmt::Display>) -> (String, Invalid) {
    let message = error.inner().to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    let named = |prefix| Some(message.strip_prefix(prefix)?.strip_suffix('`')?.to_owned());
    if let Some(field) = named("missing field `") {
        return (field, Invalid::new("required", "is required"));
    }
    if let Some(field) = named("duplicate field `") {
        return (field, Invalid::new("repeated", "appears twice"));
    }
    let code = if message.starts_with("unknown field") { "unknown_field" } else { "invalid_value" };
    let field = error.path().to_string().trim_matches('.').to_owned();
    let detail: String = message.chars().take(300).collect();
    (field, Invalid::new(code, detail))
}
