//! Reduces an OpenAPI document to what a program can rely on, in a form in which an addition is only a new field.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

const PROSE: [&str; 5] = ["description", "example", "examples", "summary", "title"];

/// Each of these refuses values, so that it was absent is a promise too.
const LIMITS: [&str; 8] =
    ["additionalProperties", "enum", "maxItems", "maxLength", "maximum", "minLength", "minimum", "pattern"];

/// Whether a program sends values of a schema, or only reads them.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Sent,
    Read,
}

struct Reducer<'a> {
    schemas: &'a Value,
}

/// The released contract and the current one. A request may come to demand fewer fields, which no program notices.
pub fn contracts(released: &Value, current: &Value) -> (Value, Value) {
    let mut released = contract(released);
    let current = contract(current);
    for (name, schema) in released["schemas"].as_object_mut().unwrap() {
        if let Some(demanded) = schema.get_mut("required").and_then(Value::as_array_mut) {
            demanded.retain(|field| elements(&current["schemas"][name]["required"]).any(|still| still == field));
        }
    }
    (released, current)
}

fn contract(document: &Value) -> Value {
    let reducer = Reducer { schemas: &document["components"]["schemas"] };
    let mut operations = json!({});
    let mut sent = BTreeSet::new();
    for (path, methods) in fields(&document["paths"]) {
        for (method, operation) in fields(methods) {
            operations[format!("{method} {path}")] = reducer.operation(operation);
            reducer.collect_references(&operation["requestBody"], &mut sent);
        }
    }
    let mut schemas = json!({});
    for (name, schema) in fields(reducer.schemas) {
        let direction = if sent.contains(name.as_str()) { Direction::Sent } else { Direction::Read };
        schemas[name] = reducer.schema(schema, direction);
    }
    let security: Value = fields(&document["components"]["securitySchemes"])
        .map(|(name, scheme)| (name, Value::from(without_prose(scheme))))
        .collect();
    json!({ "openapi": document["openapi"], "operations": operations, "schemas": schemas, "security": security })
}

impl<'a> Reducer<'a> {
    fn operation(&self, operation: &Value) -> Value {
        let mut parameters = json!({});
        let mut required = BTreeSet::new();
        for parameter in elements(&operation["parameters"]) {
            let name = format!("{} {}", parameter["in"].as_str().unwrap(), parameter["name"].as_str().unwrap());
            parameters[&name] = self.schema(&parameter["schema"], Direction::Sent);
            if parameter["required"] == true {
                required.insert(name);
            }
        }
        let responses = fields(&operation["responses"]);
        json!({
            "id": operation["operationId"],
            "tags": operation["tags"],
            "security": operation["security"],
            "parameters": parameters,
            "required_parameters": required,
            "body": self.content(&operation["requestBody"], Direction::Sent),
            "needs_body": operation["requestBody"]["required"] == true,
            "responses": Value::from_iter(responses.map(|(status, body)| (status, self.content(body, Direction::Read)))),
        })
    }

    fn content(&self, body: &Value, direction: Direction) -> Value {
        let media_types = fields(&body["content"]);
        media_types.map(|(media_type, content)| (media_type, self.schema(&content["schema"], direction))).collect()
    }

    fn schema(&self, schema: &Value, direction: Direction) -> Value {
        let mut reduced = Value::from(self.flattened(schema));
        for (keyword, value) in reduced.as_object_mut().unwrap() {
            let nested = |schema| self.schema(schema, direction);
            *value = match keyword.as_str() {
                "items" => nested(value),
                "properties" => fields(value).map(|(name, schema)| (name, nested(schema))).collect(),
                "oneOf" => elements(value).enumerate().map(|(n, schema)| (n.to_string(), nested(schema))).collect(),
                "enum" => set(value),
                _ => continue,
            };
        }
        if reduced.get("properties").is_some() {
            let required = set(&reduced["required"]);
            reduced["required"] = match direction {
                // A reply may promise more fields, but a request may not demand more.
                Direction::Read => required,
                Direction::Sent => fields(&required).map(|(name, _)| name.as_str()).collect(),
            };
        }
        for limit in LIMITS {
            reduced.as_object_mut().unwrap().entry(limit).or_insert(Value::Null);
        }
        reduced
    }

    /// Merges the parts of an `allOf`, since it makes no difference which part holds a property.
    fn flattened(&self, schema: &Value) -> Map<String, Value> {
        if schema.get("allOf").is_none() {
            return without_prose(schema);
        }
        let mut properties = Map::new();
        let mut required = Vec::new();
        for part in elements(&schema["allOf"]) {
            let part = Value::from(self.flattened(reference(part).map_or(part, |name| &self.schemas[name])));
            properties.extend(fields(&part["properties"]).map(|(name, schema)| (name.clone(), schema.clone())));
            required.extend(elements(&part["required"]).cloned());
        }
        without_prose(&json!({ "type": "object", "properties": properties, "required": required }))
    }

    /// Adds the name of every schema that `value` refers to, directly or not.
    fn collect_references(&self, value: &'a Value, names: &mut BTreeSet<&'a str>) {
        if let Some(name) = reference(value)
            && names.insert(name)
        {
            self.collect_references(&self.schemas[name], names);
        }
        for child in elements(value).chain(fields(value).map(|(_, child)| child)) {
            self.collect_references(child, names);
        }
    }
}

fn reference(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/components/schemas/")
}

fn without_prose(object: &Value) -> Map<String, Value> {
    let lasting = fields(object).filter(|(name, _)| !PROSE.contains(&name.as_str()));
    lasting.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn set(words: &Value) -> Value {
    elements(words).map(|word| (word.as_str().unwrap(), true)).collect()
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn elements(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

mod tests {
    use super::super::compare::losses;
    use super::super::{folder_of, read_json};
    use super::*;

    const WRITE: &str = "/paths/~1v1~1ledgers~1{ledger}~1movements/post";

    /// What ingest's first document loses when the value at `pointer` is changed.
    fn losses_after(pointer: &str, change: impl FnOnce(&mut Value)) -> Vec<String> {
        let released = read_json(&folder_of(1).join("ingest.openapi.json"));
        let mut current = released.clone();
        change(current.pointer_mut(pointer).unwrap());
        assert_ne!(released, current);
        let (released, current) = contracts(&released, &current);
        losses(&released, &current)
    }

    fn push(element: Value) -> impl FnOnce(&mut Value) {
        |list| list.as_array_mut().unwrap().push(element)
    }

    fn remove(name: &str) -> impl FnOnce(&mut Value) {
        move |object| _ = object.as_object_mut().unwrap().remove(name)
    }

    fn insert(name: &str, value: Value) -> impl FnOnce(&mut Value) {
        move |object| object[name] = value
    }

    fn parameter(required: bool) -> Value {
        json!({ "in": "query", "name": "new", "required": required, "schema": { "type": "string" } })
    }

    #[test]
    fn additions_and_other_prose_pass() {
        let outcomes = [
            losses_after("/paths", insert("/new", json!({ "get": {} }))),
            losses_after(WRITE, insert("summary", json!("Other words"))),
            losses_after(&format!("{WRITE}/parameters"), push(parameter(false))),
            losses_after(&format!("{WRITE}/parameters/1/schema/enum"), push(json!("more"))),
            losses_after("/components/schemas/RecordInput/properties", insert("new", json!({ "type": "string" }))),
            losses_after("/components/schemas/RecordInput", insert("required", json!([]))),
            losses_after("/components/schemas/Ledger/required", push(json!("new"))),
            losses_after("/components/schemas/Event/allOf", push(json!({ "$ref": "#/components/schemas/Key" }))),
        ];
        assert_eq!(outcomes.concat(), [""; 0]);
    }

    #[test]
    fn each_change_that_breaks_a_client_fails() {
        let outcomes = [
            losses_after("/paths", remove("/v1/ledgers")),
            losses_after(WRITE, insert("security", json!([{ "token": ["admin"] }]))),
            losses_after(&format!("{WRITE}/parameters"), push(parameter(true))),
            losses_after(&format!("{WRITE}/parameters/1"), insert("name", json!("renamed"))),
            losses_after(&format!("{WRITE}/parameters/1/schema"), insert("enum", json!([]))),
            losses_after(&format!("{WRITE}/requestBody/content"), remove("text/csv")),
            losses_after("/components/schemas/RecordInput/required", push(json!("note"))),
            losses_after("/components/schemas/Name", insert("maxLength", json!(10))),
            losses_after("/components/schemas/Ledger", insert("required", json!(["name"]))),
            losses_after("/components/schemas/Ledger/properties/commit", insert("type", json!("string"))),
            losses_after("/components/schemas/Problem/properties", remove("title")),
            losses_after("/components/schemas/Event/allOf/1/properties", remove("cause")),
        ];
        for (number, losses) in outcomes.iter().enumerate() {
            assert!(!losses.is_empty(), "change {number} went unseen");
        }
    }
}
