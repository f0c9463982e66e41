//! `refold_api`, as a Rust program would use it.

use refold_api::ServiceName::{Ingest, Relay};
use refold_api::{Client, Connection};
use refold_protocol::{Receipt, StoredRecord};

use crate::support::*;

fn client_of(stack: &Stack) -> Client {
    let connection = Connection {
        ledger: Default::default(),
        ingest_url: stack.ingest.url.parse().unwrap(),
        relay_url: stack.relay.url.parse().unwrap(),
        view_url: stack.view.url.parse().unwrap(),
        token: None,
    };
    Client::new(connection).unwrap()
}

#[tokio::test]
async fn replies_are_read_into_types_under_their_released_names() {
    let stack = Stack::start().await;
    stack.example().await;
    let client = client_of(&stack);

    let ledger: refold_ingest::replies::Ledger = client.ledger().await.unwrap();
    assert_eq!(ledger.records, 3);

    let call = client.get(Relay, "/subscriptions/view");
    let view: refold_relay::replies::Subscription = call.read().await.unwrap();
    assert_eq!(view.name.as_str(), refold_relay::replies::VIEW);

    let records: Vec<StoredRecord> = client.get(Ingest, "/movements").first(1).await.unwrap();
    let receipt: &Receipt = &records[0].receipt;
    assert_eq!(receipt.commit, 2);
}

#[tokio::test]
async fn a_refusal_gives_its_code() {
    let stack = Stack::start().await;
    let client = client_of(&stack).for_ledger("absent".parse().unwrap());
    let error = client.ledger().await.unwrap_err();
    assert_eq!(error.code(), Some("ledger_not_found"));
    assert!(!error.is_transient());
}
