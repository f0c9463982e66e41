//! The page that says why there is no other.

use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use refold_api::ApiError;
use refold_platform::Problem;
use refold_platform::http::no_route;

use super::shell;
use super::show::sentence;

/// A handler gives this, and [`with_page`] makes a page of it.
#[derive(Clone)]
pub struct Refusal {
    pub status: StatusCode,
    pub detail: String,
}

impl Refusal {
    pub fn not_found(detail: impl Into<String>) -> Self {
        Self { status: StatusCode::NOT_FOUND, detail: detail.into() }
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self { status: problem.status, detail: problem.detail }
    }
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        Problem::from(error).into()
    }
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        match &error {
            // The view has taken this token, so signing in again would not help.
            ApiError::Refused { service, problem } if problem.status == 401 => Self {
                status: StatusCode::FORBIDDEN,
                detail: format!(
                    "{service} needs a token that it knows; `refold token create` makes one for all services"
                ),
            },
            ApiError::Refused { problem, .. } => Self {
                status: StatusCode::from_u16(problem.status).unwrap_or(StatusCode::BAD_GATEWAY),
                detail: problem.detail.clone(),
            },
            // The address is the operator's business.
            ApiError::Failed { service, .. } | ApiError::UploadReset { service, .. } => {
                tracing::warn!(%error, "the dashboard got no answer");
                Self {
                    status: StatusCode::SERVICE_UNAVAILABLE,
                    detail: format!("the {service} service is not answering"),
                }
            }
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

/// Any other response passes as it is.
pub fn with_page(mut response: Response, address: &Uri, has_token: bool) -> Response {
    let Some(Refusal { status, detail }) = response.extensions_mut().remove() else { return response };
    if status == StatusCode::UNAUTHORIZED {
        return ask_for_token(&address.to_string(), has_token);
    }
    let title = match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::SERVICE_UNAVAILABLE => "Not available now",
        _ => "That did not work",
    };
    let mut query = form_urlencoded::parse(address.query().unwrap_or_default().as_bytes());
    let ledger = query.find(|(name, _)| name == "ledger");
    let home = format!("/?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(ledger).finish());
    let card = html! {
        div.card.narrow {
            h1 { (title) }
            p { (sentence(&detail)) }
            p.more { a href=(home) { "To the stock" } a href="/ledgers" { "Choose a ledger" } }
        }
    };
    (status, shell::bare(title, has_token, card)).into_response()
}

/// `next` is the page to go on to after signing in.
pub fn ask_for_token(next: &str, was_refused: bool) -> Response {
    let page = shell::bare("Sign in", false, token_form(next, was_refused));
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], page).into_response()
}

pub fn token_form(next: &str, was_refused: bool) -> Markup {
    html! {
        form.card.narrow method="post" action="/sign-in" {
            h1 { "Sign in" }
            p.quiet { "This view needs a token. " code { "refold token create NAME --role write" } " makes one." }
            @if was_refused { p.banner.bad role="alert" { "That token is unknown or revoked." } }
            input type="hidden" name="next" value=(next);
            label for="token" { "Token" }
            input #token type="password" name="token" autocomplete="current-password" required autofocus;
            button { "Sign in" }
        }
    }
}

pub fn is_from_browser(headers: &HeaderMap) -> bool {
    let accept = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
    accept.is_some_and(|accept| accept.contains("text/html"))
}

/// A program gets the problem document that any service gives.
pub async fn no_page(address: Uri, headers: HeaderMap) -> Response {
    if is_from_browser(&headers) && !address.path().starts_with("/v1/") {
        return Refusal::not_found(format!("there is no page {}", address.path())).into_response();
    }
    no_route(address).await.into_response()
}
