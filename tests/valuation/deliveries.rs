//! Values in webhooks and pulled events.

use itertools::Itertools;

use super::fixtures::*;
use crate::support::receiver::{Behaviour, Receiver};
use crate::support::*;

async fn subscriber(stack: &Stack, name: &str, terms: Value) -> Receiver {
    let receiver = Receiver::start(Behaviour::Status(204)).await;
    receiver.subscribe(stack, name, terms).await;
    stack.until_subscription(name, |subscription| subscription["lag"] == 0).await;
    receiver
}

/// BOLT is received at `main`, and NUT at `east`. Then BOLT's receipt is cancelled.
async fn three_commits() -> Stack {
    let stack = valued_stack().await;
    receive(&stack, "a 1 receipt BOLT 2026-01-01 2", "5").await;
    receive(&stack, "b 1 receipt NUT@east 2026-01-01 1", "7").await;
    stack.write(&["a 2 cancel"]).await;
    stack
}

#[tokio::test]
async fn a_value_has_every_field_that_other_events_have() {
    let stack = three_commits().await;
    let events = stack.relay.get("~/events?item=BOLT").await.ok()["data"].take();
    let of_type = |kind: &str| events.as_array().unwrap().iter().find(|event| event["type"] == kind).unwrap();
    let balance = of_type("balance.stated");
    let value = of_type("value.stated");
    let expected = json!({
        "sequence": value["sequence"].as_i64().unwrap(), "version": balance["version"], "type": "value.stated",
        "item": "BOLT", "location": "*", "day": "2026-01-01", "quantity": "2", "value": "5.00",
        "received": "2", "received_value": "5.00", "issued": "0", "issued_value": "0.00",
        "adjusted": "0", "adjusted_value": "0.00", "true_up": "0.00", "revalued": "0.00", "estimated": false,
        "committed_at": balance["committed_at"], "cause": { "kind": "movement", "id": "a", "revision": 1 },
    });
    assert_eq!(*value, expected);
}

#[tokio::test]
async fn batches_and_single_deliveries_carry_the_events_that_are_pulled() {
    let stack = three_commits().await;
    let pulled = stack.relay.get("~/events").await.ok()["data"].take();
    for kind in ["value.stated", "value.withdrawn", "item.stated"] {
        assert!(pluck(&pulled, "type").contains(&kind.into()), "{kind}");
    }

    let batches = subscriber(&stack, "batches", json!({ "max_events": 2 })).await.received();
    let batched = batches.iter().flat_map(|batch| batch.body["data"]["events"].as_array().unwrap().clone());
    assert_eq!(Value::from_iter(batched), pulled);

    let mut singles = Vec::new();
    for mut single in subscriber(&stack, "singles", json!({ "format": "single" })).await.received() {
        assert_eq!(single.body["type"], single.body["data"]["type"]);
        let mut event = single.body["data"].take();
        event.as_object_mut().unwrap().retain(|field, _| field != "ledger" && field != "epoch");
        singles.push(event);
    }
    assert_eq!(json!(singles), pulled);
}

#[tokio::test]
async fn values_are_filtered_by_type_and_item() {
    let stack = three_commits().await;
    let expected = ["value.stated BOLT", "value.withdrawn BOLT"];
    let receiver = subscriber(&stack, "values", json!({ "types": ["value.*"], "items": ["BOLT"] })).await;
    assert_eq!(receiver.events("type item"), expected);
    assert_eq!(stack.relay.list("~/events?types=value.*&item=BOLT", "type item").await, expected);
}

#[tokio::test]
async fn a_location_filter_lets_an_items_events_through_only_if_it_names_star() {
    let stack = three_commits().await;
    let east = subscriber(&stack, "east", json!({ "locations": ["east"] })).await;
    assert_eq!(east.events("location").into_iter().unique().collect_vec(), ["east"]);
    let both = subscriber(&stack, "both", json!({ "locations": ["east", "*"], "items": ["NUT"] })).await;
    assert_eq!(both.events("location"), ["east", "east", "*", "*"]);
    assert_eq!(stack.relay.list("~/events?location=east&types=value.*,item.*", "type").await, [""; 0]);
    assert_eq!(stack.relay.list("~/events?location=*&item=NUT", "type").await, ["value.stated", "item.stated"]);
}
