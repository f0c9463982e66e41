//! `refold status`: one table of where everything stands.

use anyhow::ensure;
use refold_api::ingest::Ledger;
use refold_api::relay::Subscription;
use refold_platform::ServiceName::{Consumer, Relay};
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
        let errors = [
            ("ingest", ledger.as_ref().err()),
            ("consumer", view.as_ref().err()),
            ("relay", subscriptions.as_ref().err()),
        ];
        let errors: Vec<(_, &ApiError)> =
            errors.into_iter().filter_map(|(service, error)| Some((service, error?))).collect();

        if self.connection.json {
            let errors: Vec<_> = errors.iter().map(|(_, error)| error.to_string()).collect();
            let (ledger, view, subscriptions) = (ledger.as_ref().ok(), view.as_ref().ok(), subscriptions.as_ref().ok());
            show::json(&json!({ "ledger": ledger, "view": view, "subscriptions": subscriptions, "errors": errors }))?;
        } else {
            let rows = (ledger.iter().map(ledger_row))
                .chain(view.iter().map(|view| view_row(view, ledger.as_ref().ok())))
                .chain(subscriptions.iter().flatten().map(subscription_row))
                .chain(
                    errors
                        .iter()
                        .map(|(service, error)| [service, "unknown", "", "", &error.to_string()].map(String::from)),
                );
            say!("{}", show::table(["part", "state", "sequence", "lag", "notes"], rows))?;
        }
        // Subscriptions need an admin. Without one, the rest is still a status.
        let failed =
            errors.iter().filter(|(service, error)| (*service, error.code()) != ("relay", Some("forbidden"))).count();
        ensure!(failed == 0, "{} gave no status", count(failed, "service"));
        Ok(())
    }
}

fn ledger_row(ledger: &Ledger) -> Row {
    let open = [
        (ledger.blocked_keys, "blocked key"),
        (ledger.quarantined, "quarantined record"),
        (ledger.dead_reruns, "dead rerun"),
        (ledger.pending_reruns + ledger.running_reruns, "waiting rerun"),
    ];
    let state = if open[..3].iter().any(|(number, _)| *number > 0) { "needs attention" } else { "ok" };
    let notes = [format!("commit {}", ledger.commit), count(ledger.records, "record")].into_iter();
    let notes = notes.chain(open.iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(*number, noun)));
    let notes: Vec<_> = notes.chain(ledger.closed_through.map(|day| format!("closed through {day}"))).collect();
    [format!("ledger {}", ledger.name), state.into(), ledger.sequence.to_string(), String::new(), notes.join(", ")]
}

fn view_row(view: &Position, ledger: Option<&Ledger>) -> Row {
    let state = if view.fault.is_some() {
        "fault"
    } else if view.settled {
        "settled"
    } else {
        "unsettled"
    };
    let notes = view.fault.clone().unwrap_or(format!("commit {}, epoch {}", view.commit, view.epoch));
    [
        "view".into(),
        state.into(),
        view.sequence.to_string(),
        or_blank(ledger.map(|ledger| ledger.sequence - view.sequence)),
        notes,
    ]
}

fn subscription_row(of: &Subscription) -> Row {
    let notes = or_blank(of.last_error.as_ref().map(|error| format!("{}: {error}", count(of.failures, "failure"))));
    [format!("subscription {}", of.name), of.state.to_string(), of.sequence.to_string(), of.lag.to_string(), notes]
}
