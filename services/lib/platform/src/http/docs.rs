//! `/openapi.json`, and Swagger UI from files built into the binary.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use maud::{DOCTYPE, html};
use serde_json::Value;
use utoipa_swagger_ui::Config;

use super::{Path, Problem, Reply};
use crate::{Service, ServiceName};

const FILES: [&str; 3] = ["swagger-ui.css", "swagger-ui-bundle.js", "favicon-32x32.png"];
const STYLE: &str = "body { margin: 0; background: #fff } \
    nav { display: flex; gap: 1.5rem; padding: .9rem 1.25rem; background: #16202b; color: #fff; font: 1rem system-ui } \
    nav a { color: #9ecbff } nav a[aria-current] { color: #fff; text-decoration: none }";
const START: &str =
    "SwaggerUIBundle({ url: '/openapi.json', dom_id: '#swagger-ui', validatorUrl: null, deepLinking: true })";

pub(super) fn routes(service: &Service, document: &Value) -> Router {
    let document = Reply::ok(document);
    let service = Arc::new(service.clone());
    let page = get(async move |headers: HeaderMap| page(&service, &headers));
    Router::new()
        .route("/openapi.json", get(async move || document))
        .route("/docs", page.clone())
        .route("/docs/", page)
        .route("/docs/{file}", get(file))
}

fn page(service: &Service, headers: &HeaderMap) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Refold " (service.name) ": Swagger UI" }
                link rel="icon" href="/docs/favicon-32x32.png";
                link rel="stylesheet" href="/docs/swagger-ui.css";
                style { (STYLE) }
            }
            body {
                nav {
                    b { "Refold" }
                    @for &other in ServiceName::ALL {
                        a href={ (service.base_url(other, headers)) "/docs" }
                            aria-current=[(other == service.name).then_some("page")] { (other) }
                    }
                }
                div #swagger-ui {}
                script src="/docs/swagger-ui-bundle.js" {}
                script { (maud::PreEscaped(START)) }
            }
        }
    };
    Html(page.into_string())
}

async fn file(Path(name): Path<String>) -> Result<Response, Problem> {
    let missing = || Problem::not_found("route_not_found", "Swagger UI has no such file");
    if !FILES.contains(&name.as_str()) {
        return Err(missing());
    }
    let served = utoipa_swagger_ui::serve(&name, Arc::new(Config::default()));
    let file = served.ok().flatten().ok_or_else(missing)?;
    let mut response = ([(header::CONTENT_TYPE, file.content_type)], file.bytes).into_response();
    if file.gzpipped {
        response.headers_mut().insert(header::CONTENT_ENCODING, header::HeaderValue::from_static("gzip"));
    }
    Ok(response)
}
