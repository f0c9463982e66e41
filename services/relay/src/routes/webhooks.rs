//! The requests that the relay sends, as OpenAPI describes them.

use serde_json::{Value, json};

pub fn describe() -> Value {
    json!({
        "batch": webhook("receive_batch", "Delivery", "The events of one or more commits, in order"),
        "single": webhook("receive_event", "SingleDelivery", "One event"),
    })
}

fn webhook(id: &str, schema: &str, summary: &str) -> Value {
    let header = |name, description| {
        let schema = json!({ "type": "string" });
        json!({ "name": name, "in": "header", "required": true, "description": description, "schema": schema })
    };
    json!({ "post": {
        "operationId": id,
        "summary": summary,
        "description": "Signed as Standard Webhooks, and delivered at least once. Keep an event only if its `version` \
            is above the one you hold for that fact, and keep a tombstone for a withdrawal. `value.*` and `item.stated` \
            are about all of an item's locations, and have the location `*`.",
        "parameters": [
            header("webhook-id", "The same on every retry, as is the body. A replay has new ones."),
            header("Idempotency-Key", "The same as `webhook-id`."),
            header("webhook-timestamp", "Seconds since 1970, renewed on each attempt."),
            header("webhook-signature", "`v1,` and an HMAC-SHA256. During a rotation, two with a space between."),
        ],
        "requestBody": {
            "required": true,
            "content": { "application/json": { "schema": { "$ref": format!("#/components/schemas/{schema}") } } },
        },
        "responses": {
            "2XX": { "description": "Taken." },
            "410": { "description": "Disables the subscription." },
            "413": { "description": "The events come again in smaller batches, under new keys." },
            "default": { "description": "Tried again later, after `Retry-After` if given. A redirect is a failure." },
        },
    } })
}
