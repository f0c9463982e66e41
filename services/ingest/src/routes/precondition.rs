//! `ETag` and `If-Match`. The tag of a movement or a document is its highest revision.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use refold_engine::Precondition;
use refold_platform::Problem;
use refold_platform::http::Reply;
use refold_protocol::Revision;
use utoipa::IntoParams;

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "describes a header that `of` reads")]
pub struct IfMatch {
    /// The `ETag` that was read, such as `"3"`, or `*` for any. If that is no longer the highest revision, the write
    /// gets 412. Without `revision`, the write takes the next.
    #[param(rename = "If-Match", nullable = false)]
    if_match: Option<String>,
}

pub fn tagged(revision: Revision, reply: Reply) -> Response {
    ([(header::ETAG, format!("\"{revision}\""))], reply).into_response()
}

/// A weak tag counts too, because a proxy that compresses a reply weakens its tag.
pub fn of(headers: &HeaderMap) -> Result<Option<Precondition>, Problem> {
    let malformed = || {
        let detail = r#"If-Match must be * or an ETag with its quotes, such as "3""#;
        Problem::new(StatusCode::BAD_REQUEST, "invalid_header", detail)
    };
    let mut precondition = None;
    let mut revisions = Vec::new();
    for line in headers.get_all(header::IF_MATCH) {
        for tag in line.to_str().map_err(|_| malformed())?.split(',').map(str::trim) {
            if tag == "*" {
                return Ok(Some(Precondition::Exists));
            }
            let quoted = tag.strip_prefix("W/").unwrap_or(tag);
            let text = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).ok_or_else(malformed)?;
            revisions.extend(text.parse::<Revision>().ok());
        }
        precondition = Some(Precondition::HighestIsOneOf(revisions.clone()));
    }
    Ok(precondition)
}
