//! Signing in and out. A browser keeps its token in a cookie that only these pages accept.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use cookie::{Cookie, SameSite};
use refold_platform::Problem;
use refold_platform::http::{Query, Submission};
use refold_platform::tokens::Token;
use serde::Deserialize;

use super::refusal::{Refusal, ask_for_token, is_from_browser, token_form};
use super::shell::{self, Page};
use crate::state::Shared;

const COOKIE: &str = "refold_token";

/// Other programs on this host share the header, and their cookies may hold any bytes.
pub fn token_in_cookie(headers: &HeaderMap) -> Option<Token> {
    let lines = headers.get_all(header::COOKIE).iter();
    lines
        .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())))
        .flatten()
        .find(|cookie| cookie.name() == COOKIE)
        .map(|cookie| cookie.value().into())
}

#[derive(Deserialize)]
struct Attempt {
    #[serde(default)]
    next: String,
    #[serde(default)]
    refused: bool,
}

pub async fn sign_in_page(address: Uri, headers: HeaderMap) -> Result<Page, Refusal> {
    let Attempt { next, refused } = Query::of(&address)?;
    Ok(shell::bare("Sign in", token_in_cookie(&headers).is_some(), token_form(&next, refused)))
}

pub async fn sign_in(State(consumer): Shared, submission: Submission) -> Result<Response, Refusal> {
    let field = |name| {
        form_urlencoded::parse(&submission.body)
            .find(|(field, _)| field == name)
            .map(|(_, value)| value)
            .unwrap_or_default()
    };
    let next = Some(field("next")).filter(|next| is_own_page(next)).unwrap_or("/".into());
    let token = Token::from(field("token").trim());
    let fits_a_cookie = token.reveal().bytes().all(|byte| byte.is_ascii_graphic() && byte != b';');
    match consumer.service.access.identify(Some(&token)) {
        Ok(_) if fits_a_cookie => set_cookie(&submission.headers, Cookie::new(COOKIE, token.reveal()), &next),
        Err(problem) if problem.status != StatusCode::UNAUTHORIZED => Err(problem.into()),
        // A page of its own, which can be reloaded and gone back to.
        _ if is_from_browser(&submission.headers) => {
            let next: String = form_urlencoded::byte_serialize(next.as_bytes()).collect();
            Ok(Redirect::to(&format!("/sign-in?refused=true&next={next}")).into_response())
        }
        _ => Ok(ask_for_token(&next, true)),
    }
}

/// Keeps the redirect after signing in from leading to another site.
fn is_own_page(address: &str) -> bool {
    let Some(rest) = address.strip_prefix('/') else { return false };
    let starts_path_or_query = rest.starts_with(|first: char| first.is_ascii_lowercase() || first == '?');
    starts_path_or_query && address.bytes().all(|byte| byte.is_ascii_graphic())
}

pub async fn sign_out(headers: HeaderMap) -> Result<Response, Refusal> {
    set_cookie(&headers, Cookie::build(COOKIE).removal().build(), "/")
}

fn set_cookie(headers: &HeaderMap, cookie: Cookie, next: &str) -> Result<Response, Refusal> {
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin") {
        let detail = "sign in from the dashboard's own page";
        return Err(Problem::new(StatusCode::FORBIDDEN, "cross_site", detail).into());
    }
    let origin = headers.get(header::ORIGIN);
    let is_https = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = Cookie::build(cookie).path("/").http_only(true).same_site(SameSite::Strict).secure(is_https);
    Ok(([(header::SET_COOKIE, cookie.to_string())], Redirect::to(next)).into_response())
}
