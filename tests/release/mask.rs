//! Hides what differs from one run to the next, and prose. A value is hidden only if it has the right form, so a
//! time that becomes a number, or an id that becomes null, still shows.

use refold_protocol::Instant;
use serde_json::Value;
use uuid::Uuid;

/// Fields that are written for people.
const PROSE: [&str; 4] = ["detail", "error", "last_error", "resync_reason"];

pub fn mask(value: &mut Value) {
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(mask),
        Value::Object(fields) => {
            for (name, value) in fields {
                match placeholder(name, value) {
                    Some(placeholder) => *value = placeholder.into(),
                    None => mask(value),
                }
            }
        }
        _ => {}
    }
}

fn placeholder(name: &str, value: &Value) -> Option<String> {
    if value.is_u64() {
        return matches!(name, "epoch" | "duration_ms").then(|| "<number>".into());
    }
    let text = value.as_str()?;
    let is_clock_reading = matches!(name, "at" | "timestamp") || name.ends_with("_at") && name != "occurred_at";
    let placeholder = match name {
        _ if Uuid::try_parse(text).is_ok() => "<uuid>",
        _ if is_clock_reading && text.ends_with('Z') && text.parse::<Instant>().is_ok() => "<time>",
        _ if PROSE.contains(&name) => "<prose>",
        "secret" if text.starts_with("whsec_") => "<secret>",
        "token" => "<token>",
        "webhook-timestamp" if text.parse::<u32>().is_ok() => "<seconds>",
        "webhook-signature" => return Some(text.split(' ').map(signature).collect::<Vec<_>>().join(" ")),
        "user-agent" if text.starts_with("refold/") => "refold/<version>",
        _ => return None,
    };
    Some(placeholder.into())
}

fn signature(text: &str) -> &str {
    if text.starts_with("v1,") { "v1,<signature>" } else { text }
}

/// Takes the named fields out, at any depth.
pub fn remove(value: &mut Value, names: &[String]) {
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(|element| remove(element, names)),
        Value::Object(fields) => {
            fields.retain(|name, _| !names.contains(name));
            fields.values_mut().for_each(|field| remove(field, names));
        }
        _ => {}
    }
}

mod tests {
    use serde_json::json;

    use super::*;

    fn masked(mut value: Value) -> Value {
        mask(&mut value);
        value
    }

    #[test]
    fn the_clock_is_hidden_but_not_a_movements_own_time() {
        let time = "2026-01-01T08:00:00Z";
        assert_eq!(
            masked(json!([{ "committed_at": time, "occurred_at": time }])),
            json!([{ "committed_at": "<time>", "occurred_at": time }])
        );
    }

    #[test]
    fn a_value_of_another_form_stays_in_sight() {
        let changed = json!({ "committed_at": 1767225600, "at": "today", "commit_id": null, "epoch": "7" });
        assert_eq!(masked(changed.clone()), changed);
    }
}
