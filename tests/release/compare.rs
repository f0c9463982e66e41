//! The one comparison: does a value still hold all that a released one did?

use serde_json::Value;

/// Names each place where `current` has lost or changed something. An object may gain fields. A list may not gain
/// elements, since a further row or event is another result.
pub fn losses(released: &Value, current: &Value) -> Vec<String> {
    let mut losses = Vec::new();
    compare("", released, current, &mut losses);
    losses
}

fn compare(path: &str, released: &Value, current: &Value, losses: &mut Vec<String>) {
    match (released, current) {
        (Value::Object(released), Value::Object(current)) => {
            for (name, released) in released {
                let path = format!("{path}/{name}");
                match current.get(name) {
                    Some(current) => compare(&path, released, current, losses),
                    None => losses.push(format!("{path} is gone")),
                }
            }
        }
        (Value::Array(released), Value::Array(current)) if released.len() == current.len() => {
            for (index, (released, current)) in released.iter().zip(current).enumerate() {
                compare(&format!("{path}/{index}"), released, current, losses);
            }
        }
        _ if released == current => {}
        _ => losses.push(format!("{path} was {released}, and is {current}")),
    }
}

mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_new_field_passes_at_any_depth() {
        let released = json!({ "data": [{ "close": "5" }] });
        let current = json!({ "data": [{ "close": "5", "value": "9" }], "next": null });
        assert_eq!(losses(&released, &current), [""; 0]);
    }

    #[test]
    fn a_lost_field_fails_even_if_it_was_null() {
        assert_eq!(losses(&json!({ "data": [{ "next": null }] }), &json!({ "data": [{}] })), ["/data/0/next is gone"]);
    }

    #[test]
    fn another_value_fails() {
        assert_eq!(losses(&json!({ "commit": 3 }), &json!({ "commit": 4 })), ["/commit was 3, and is 4"]);
    }

    #[test]
    fn another_type_fails() {
        assert_eq!(losses(&json!({ "close": "5" }), &json!({ "close": 5 })), [r#"/close was "5", and is 5"#]);
    }

    #[test]
    fn a_list_must_keep_its_length_and_order() {
        for current in [json!([1]), json!([1, 2, 3]), json!([2, 1])] {
            assert!(!losses(&json!([1, 2]), &current).is_empty(), "{current}");
        }
    }
}
