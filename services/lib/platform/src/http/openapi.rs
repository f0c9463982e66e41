//! Completes a service's OpenAPI document with what holds for all its operations, so that no route repeats it.

use serde_json::{Value, json};
use utoipa::OpenApi;

use super::ProblemDocument;
use super::media::{NDJSON, NDJSON_AS_TEXT};
use crate::tokens::Role;

#[derive(OpenApi)]
#[openapi(components(schemas(ProblemDocument)))]
struct Shared;

/// An operation that says nothing about security needs `read` for GET and `write` otherwise.
pub fn complete(mut document: utoipa::openapi::OpenApi) -> Value {
    document.merge(Shared::openapi());
    document.info.license = None;
    let mut document = serde_json::to_value(document).expect("a document is plain data");
    document["components"]["securitySchemes"]["token"] = json!({
        "type": "http", "scheme": "bearer",
        "description": "From `refold token create`. A service with no tokens set up is open, and needs none.",
    });
    add_operations_routes(&mut document["paths"]);
    for (path, item) in document["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in item.as_object_mut().into_iter().flatten() {
            complete_operation(path, method, operation);
            add_second_media_types(operation);
        }
    }
    document
}

fn add_operations_routes(paths: &mut Value) {
    let status = json!({ "application/json": { "schema": {
        "type": "object", "title": "Health", "required": ["status"], "properties": { "status": { "type": "string" } },
    } } });
    let text = json!({ "text/plain": { "schema": { "type": "string" } } });
    for (path, id, summary, content) in [
        ("/healthz", "get_health", "Whether the process is up", &status),
        ("/readyz", "get_readiness", "Whether it can check tokens and commit", &status),
        ("/metrics", "get_metrics", "Prometheus metrics, for a token that is not confined to one ledger", &text),
    ] {
        let responses = json!({ "200": { "description": "OK", "content": content } });
        paths[path]["get"] =
            json!({ "tags": ["operations"], "operationId": id, "summary": summary, "responses": responses });
    }
    for path in ["/healthz", "/readyz"] {
        paths[path]["get"]["security"] = json!([{}]);
    }
}

fn complete_operation(path: &str, method: &str, operation: &mut Value) {
    if operation.get("security").is_none() {
        operation["security"] = json!([{ "token": [if method == "get" { Role::Read } else { Role::Write }] }]);
    }
    let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
    if path.contains("{ledger}") {
        let schema = json!({ "type": "string", "pattern": "^[a-z0-9][a-z0-9_-]{0,62}$" });
        parameters.insert(
            0,
            json!({ "name": "ledger", "in": "path", "required": true, "schema": schema, "example": "default" }),
        );
        if method != "get" {
            parameters.push(json!({
                "name": "Idempotency-Key", "in": "header", "schema": { "type": "string", "minLength": 1,
                    "maxLength": 255 },
                "description": "For 24 hours, a repeat of this request gets the first reply.",
            }));
        }
    }
    operation["parameters"] = parameters.into();
    operation["responses"]["default"] = json!({
        "description": "`code` says why. After 429 or 503, wait for `Retry-After`. A write that got 503 \
            `outcome_unknown` may be stored, so send it again. Any other refusal stores nothing.",
        "content": { "application/problem+json": { "schema": { "$ref": "#/components/schemas/Problem" } } },
    });
}

/// Names that the services take as well, and that openapi-python-client needs. It reads a reply as text only if its
/// type is `text/*`, and it can leave out a nullable body only if that has more than one type.
fn add_second_media_types(operation: &mut Value) {
    if let Some(content) = operation.pointer_mut("/responses/200/content")
        && content.get(NDJSON).is_some()
    {
        content[NDJSON_AS_TEXT] = content[NDJSON].clone();
    }
    if let Some(body) = operation.get_mut("requestBody")
        && body["required"] != true
    {
        body["content"]["application/json; charset=utf-8"] = body["content"]["application/json"].clone();
    }
}
