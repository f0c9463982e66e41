//! The three services, each in its own process.

use super::{Database, Output, Service, Value, json, record, records, refold, run, until};

pub const SECRET: &str = "whsec_dGhlIHZpZXcncyBzZWNyZXQgaW4gdGhlIHRlc3Rz";

pub struct Stack {
    pub ingest: Service,
    pub relay: Service,
    pub view: Service,
    pub db: Database,
}

impl Stack {
    pub async fn start() -> Self {
        Self::with(&[], &[]).await
    }

    pub async fn with(ingest_flags: &[&str], relay_flags: &[&str]) -> Self {
        let db = Database::new().await;
        Self::on(db.clone(), [&db.url; 3], [ingest_flags, relay_flags]).await
    }

    /// `urls` are the databases of ingest, the relay and the consumer.
    pub async fn on(db: Database, urls: [&str; 3], [ingest_flags, relay_flags]: [&[&str]; 2]) -> Self {
        let (ingest, view) = tokio::join!(
            Service::start("ingest", urls[0], ingest_flags),
            Service::start("consumer", urls[2], &["--view-secret", SECRET])
        );
        let relay = Service::start(
            "relay",
            urls[1],
            &[&["--view-url", &view.url, "--view-secret", SECRET], relay_flags].concat(),
        )
        .await;
        let stack = Self { ingest, relay, view, db };
        until("the view has met the ledger", async || stack.view.get("~/position").await.status != 404).await;
        stack
    }

    pub async fn another_relay(&self, flags: &[&str]) -> Service {
        Service::start(
            "relay",
            &self.db.url,
            &[&["--view-url", &self.view.url, "--view-secret", SECRET], flags].concat(),
        )
        .await
    }

    pub async fn write(&self, lines: &[&str]) -> Value {
        self.ingest.post("~/movements", records(lines)).await.ok()
    }

    pub async fn put_document(&self, id: &str, revision: i64, lines: &[&str]) -> Value {
        self.ingest.send("PUT", &format!("~/documents/{id}"), super::document(revision, lines)).await.ok()
    }

    /// `item@location close` of each key, after all its movements, once the view has caught up.
    pub async fn stock(&self) -> Vec<String> {
        let rows = self.viewed("~/stock?on=2199-12-31", "item location close").await;
        rows.iter().map(|row| row.replacen(' ', "@", 1).replace("@main", "")).collect()
    }

    /// The worked example before its correction: closes 50, 30, 80, at commit 2 and sequence 6.
    pub async fn example(&self) {
        self.ingest
            .send("PATCH", "~/keys", json!({ "item": "BOLT", "location": "main", "opening": 100, "threshold": 60 }))
            .await
            .ok();
        self.write(&[
            "I1 1 issue BOLT 2026-01-01 50",
            "I2 1 issue BOLT 2026-01-02 20",
            "R3 1 receipt BOLT 2026-01-03 50",
        ])
        .await;
    }

    /// Three receipts of 10, m1 to m3, of BOLT on 1 to 3 January, a commit each, once the view has them.
    pub async fn three_receipts(&self) {
        for day in 1..=3 {
            self.write(&[&format!("m{day} 1 receipt BOLT 2026-01-0{day} 10")]).await;
        }
        self.until_subscription("view", |view| view["lag"] == 0).await;
    }

    /// The worked example's correction: closes 70, 50, 100, at commit 3 and sequence 12.
    pub fn correction() -> Value {
        record("I1 2 issue BOLT 2026-01-01 30")
    }

    pub async fn correct(&self) {
        self.ingest.post("~/movements", Self::correction()).await.ok();
    }

    pub async fn catch_up(&self) {
        let path = format!("~/position?min_sequence={}", self.ingest.get("~").await.ok()["sequence"]);
        until("the view has caught up", async || self.view.get(&path).await.status == 200).await;
    }

    /// Some fields of each row of one of the view's lists, once it has caught up.
    pub async fn viewed(&self, path: &str, fields: &str) -> Vec<String> {
        self.catch_up().await;
        self.view.list(path, fields).await
    }

    pub fn command(&self, arguments: &[&str]) -> tokio::process::Command {
        let mut command = refold(arguments);
        command.envs([
            ("REFOLD_INGEST_URL", &self.ingest.url),
            ("REFOLD_RELAY_URL", &self.relay.url),
            ("REFOLD_VIEW_URL", &self.view.url),
        ]);
        command
    }

    pub async fn cli(&self, arguments: &[&str]) -> Output {
        run(&mut self.command(arguments), b"").await
    }

    /// Checks the verdict and its exit code, and gives the report.
    pub async fn verify(&self, flags: &[&str], verdict: &str) -> Value {
        let output = self.cli(&[&["verify", "--json"], flags].concat()).await;
        let code = ["PASS", "", "ERROR"].iter().position(|known| *known == verdict).unwrap_or(1);
        assert_eq!((output.json()["verdict"].as_str(), output.code), (Some(verdict), code as i32), "{output:?}");
        output.json()
    }

    pub async fn passes(&self) {
        self.verify(&[], "PASS").await;
        self.verify(&["--target", "ledger"], "PASS").await;
    }

    pub async fn until_rerun(&self, id: &Value, state: &str) -> Value {
        let path = format!("~/reruns/{}", id.as_str().unwrap());
        until(&format!("the rerun is {state}"), async || self.ingest.get(&path).await.json["state"] == state).await;
        self.ingest.get(&path).await.ok()
    }

    pub async fn until_subscription(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let (path, mut last) = (format!("~/subscriptions/{name}"), Value::Null);
        until("the subscription gets there", async || {
            last = self.relay.get(&path).await.ok();
            holds(&last)
        })
        .await;
        last
    }
}
