//! `refold status`: one table of where everything stands.

use anyhow::ensure;
use refold_api::ingest::Ledger;
use refold_api::relay::Subscription;
use refold_platform::ServiceName::{self, Consumer, Ingest, Relay};
use refold_protocol::Position;
use serde_json::json;

use crate::client::{ApiError, Client, Connection};
use crate::show::{self, count, or_blank, say};

#[derive(clap::Args)]
pub struct Status {
    #[command(flatten)]
    connection: Connection,
}

type Row = [String; 5];

impl Status {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = Client::new(self.connection.clone())?;
        // The ledger is asked last, so that nothing can seem ahead of it.
        let view = client.get(Consumer, "/position").read::<Position>().await;
        let subscriptions = client.get(Relay, "/subscriptions").first::<Subscription>(10_000).await;
        let ledger = client.ledger().await;

        let mut errors = Vec::new();
        let ledger = ledger.map_err(|error| errors.push((Ingest, error))).ok();
        let view = view.map_err(|error| errors.push((Consumer, error))).ok();
        let subscriptions = subscriptions.map_err(|error| errors.push((Relay, error))).ok();

        if self.connection.json {
            let errors: Vec<_> = errors.iter().map(|(_, error)| error.to_string()).collect();
            show::json(&json!({ "ledger": ledger, "view": view, "subscriptions": subscriptions, "errors": errors }))?;
        } else {
            let mut rows = Vec::new();
            rows.extend(ledger.as_ref().map(ledger_row));
            rows.extend(view.map(|view| view_row(&view, ledger.as_ref())));
            rows.extend(subscriptions.iter().flatten().map(subscription_row));
            rows.extend(errors.iter().map(error_row));
            say!("{}", show::table(["part", "state", "sequence", "lag", "notes"], rows))?;
            for subscription in subscriptions.iter().flatten() {
                self.explain_resync(subscription)?;
            }
        }
        // Subscriptions need an admin. Without one, the rest is still a status.
        errors.retain(|(service, error)| !(*service == Relay && error.code() == Some("forbidden")));
        ensure!(errors.is_empty(), "{} gave no status", count(errors.len(), "service"));
        Ok(())
    }

    fn explain_resync(&self, Subscription { ledger, name, needs_resync, .. }: &Subscription) -> std::io::Result<()> {
        let Some(reason) = needs_resync else { return Ok(()) };
        let relay = self.connection.relay_url.as_str().trim_end_matches('/');
        let token = if self.connection.token.is_some() { r#" -H "Authorization: Bearer $REFOLD_TOKEN""# } else { "" };
        say!("\nThe subscription {name} needs a resync: {}.", show::plain(reason))?;
        say!("  curl -X POST{token} {relay}/v1/ledgers/{ledger}/subscriptions/{name}/resync")
    }
}

fn error_row((service, error): &(ServiceName, ApiError)) -> Row {
    [service.as_str(), "unknown", "", "", &error.to_string()].map(String::from)
}

fn ledger_row(ledger: &Ledger) -> Row {
    let troubles = ledger.troubles();
    let state = if troubles.is_empty() { "ok" } else { "needs attention" };

    let waiting = ledger.pending_reruns + ledger.running_reruns;
    let mut notes = vec![format!("commit {}", ledger.commit), count(ledger.records, "record")];
    notes.extend(troubles.into_iter().map(|(number, noun)| count(number, noun)));
    if waiting > 0 {
        notes.push(count(waiting, "waiting rerun"));
    }
    notes.extend(ledger.closed_through.map(|day| format!("closed through {day}")));
    notes.extend(ledger.valuation.map(|terms| format!("valued in {} by {}", terms.currency, terms.method)));
    notes.extend(ledger.worker.as_ref().map(|worker| format!("on the worker {worker}")));

    let part = format!("ledger {}", ledger.name);
    [part, state.into(), ledger.sequence.to_string(), String::new(), notes.join(", ")]
}

fn view_row(view: &Position, ledger: Option<&Ledger>) -> Row {
    let state = if view.fault.is_some() {
        "fault"
    } else if view.settled {
        "settled"
    } else {
        "unsettled"
    };
    let lag = or_blank(ledger.map(|ledger| ledger.sequence - view.sequence));
    let position = format!("commit {}, epoch {}", view.commit, view.epoch);
    let notes = view.fault.clone().unwrap_or(position);
    ["view".into(), state.into(), view.sequence.to_string(), lag, notes]
}

fn subscription_row(subscription: &Subscription) -> Row {
    let Subscription { name, state, sequence, lag, failures, last_error, .. } = subscription;
    let failures = count(*failures, "failure");
    let notes = or_blank(last_error.as_ref().map(|error| format!("{failures}: {error}")));
    let state = if subscription.needs_resync.is_some() { format!("{state}, needs resync") } else { state.to_string() };
    [format!("subscription {name}"), state, sequence.to_string(), lag.to_string(), notes]
}
