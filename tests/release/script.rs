//! The run that is recorded from a release: every route and every command, with some of their refusals.

use super::player::SECRETS;
use super::step::{Action, Step};
use crate::support::workload::Workload;
use crate::support::*;

pub fn steps() -> Vec<Step> {
    let mut script = Script { steps: Vec::new(), ledger: "default" };
    script.worked_example();
    script.reads_of_the_example();
    script.webhooks();
    script.controls();
    script.refusals();
    script.seeded_writes();
    script.write_options();
    script.conflicts();
    script.repairs();
    script.period_lock();
    script.requests_of_many_records();
    script.commands();
    script.tokens();
    script.steps
}

struct Script {
    steps: Vec<Step>,
    /// What `~` stands for.
    ledger: &'static str,
}

/// Adding steps.
impl Script {
    fn add(&mut self, action: Action) -> &mut Step {
        self.steps.push(Step::new(action));
        self.steps.last_mut().unwrap()
    }

    fn request(&mut self, line: &str) -> &mut Step {
        self.add(Action::Request(line.replace('~', &format!("/v1/ledgers/{}", self.ledger))))
    }

    fn get_each(&mut self, service: &str, paths: &[&str]) {
        for path in paths {
            self.request(&format!("{service} GET {path}"));
        }
    }

    fn command(&mut self, arguments: &str) -> &mut Step {
        self.add(Action::Command(arguments.into()))
    }

    fn write(&mut self, query: &str, words: &str) -> &mut Step {
        self.request(&format!("ingest POST ~/movements{query}")).body(record(words))
    }

    fn open_ledger(&mut self, name: &'static str, time_zone: &str) {
        self.ledger = name;
        self.request("ingest PUT ~").body(json!({ "time_zone": time_zone }));
    }

    fn catch_up(&mut self) {
        self.request("ingest GET ~").until(json!({ "body": { "pending_reruns": 0, "running_reruns": 0 } }));
        self.request("consumer GET ~/position?min_sequence={sequence}").until(json!({ "status": 200 }));
    }

    fn subscribe(&mut self, name: &str, mut terms: Value) {
        terms["url"] = json!("{receiver}");
        terms["secret"] = json!(SECRETS[0]);
        self.request(&format!("relay PUT ~/subscriptions/{name}")).body(terms);
    }

    fn deliveries(&mut self, name: &str) {
        self.request(&format!("relay GET ~/subscriptions/{name}"))
            .until(json!({ "body": { "lag": 0, "in_flight": false } }));
        self.add(Action::Receive(200));
    }
}

/// The run. Where one commit has several causes for a key, `cause` may be any that fits, so it is unpinned.
impl Script {
    /// It has every type of event but those of a conflict.
    fn worked_example(&mut self) {
        self.request("ingest GET ~");
        self.request("ingest PATCH ~/keys?include=events")
            .body(json!({ "item": "BOLT", "location": "main", "opening": 100, "threshold": 60 }));
        self.write("", "I1 1 issue BOLT 2026-01-01 50");
        self.write("", "I2 1 issue BOLT 2026-01-02 20");
        self.request("ingest POST ~/movements").body(json!({
            "id": "R3", "type": "receipt", "item": "BOLT", "location": "main", "occurred_at": "2026-01-03",
            "quantity": 50, "source": "erp", "reference": "PO 7", "note": "=two \"pallets\", wet",
        }));
        self.request("ingest POST ~/movements/I1/amendments?include=events").body(json!({
            "revision": 2, "type": "issue", "item": "BOLT", "location": "main", "occurred_at": "2026-01-01",
            "quantity": 30,
        }));
        self.get_each("ingest", &["~/movements?source=erp&reference=PO+7"]);
        self.command("export movements");
        self.request("ingest POST ~/movements/R3/cancellations")
            .body(json!({ "revision": 2, "note": "never arrived" }));
        self.write("", "I2 2 issue BOLT 2026-01-02 25");
        self.write("", "R4 1 receipt BOLT 2026-01-04T09:30:00 40.125");
    }

    fn reads_of_the_example(&mut self) {
        self.catch_up();
        let ingest = [
            "/v1/ledgers",
            "~/keys",
            "~/movements?limit=2",
            "~/movements?limit=2&cursor={next}",
            "~/movements/I1",
            "~/movements/R3",
            "~/balances?item=BOLT&location=main",
            "~/balances?item=BOLT&location=main&as_of=4&from=2026-01-02&limit=1",
            "~/explain?item=BOLT&location=main&day=2026-01-02",
            "~/explain?item=BOLT&location=main&day=2026-01-09",
            "~/commit?as_of=3",
            "~/commit?as_of=2001-01-01",
            "~/history",
            "~/history?through=2",
            "~/snapshot",
            "~/snapshot?as_of=4",
        ];
        self.get_each("ingest", &ingest);
        let relay = [
            "~/events?limit=5",
            "~/events?cursor={next}",
            "~/events?after=3&types=alert.*,shortage.opened&item=BOLT&location=main&wait=1",
        ];
        self.get_each("relay", &relay);
        let consumer = [
            "/v1/ledgers",
            "~/keys",
            "~/balances?limit=2",
            "~/balances?limit=2&cursor={next}",
            "~/balances?include=withdrawn&item=BOLT&location=main&from=2026-01-02&to=2026-01-03",
            "~/alerts?include=withdrawn",
            "~/recoveries?include=withdrawn",
            "~/shortages?include=withdrawn",
            "~/stock?on=2026-01-03",
            "~/snapshot",
        ];
        self.get_each("consumer", &consumer);
        for list in ["balances", "alerts?include=withdrawn", "recoveries", "shortages", "keys", "stock?on=2026-01-03"] {
            self.request(&format!("consumer GET ~/{list}")).header("accept", "text/csv");
        }
        for service in super::SERVICES {
            self.get_each(service, &["/healthz", "/readyz"]);
            self.request(&format!("{service} GET /metrics")).unpin("body");
        }
    }

    fn webhooks(&mut self) {
        self.subscribe("single", json!({ "start": "beginning", "format": "single", "types": ["alert.*"] }));
        self.deliveries("single");
        self.request("relay POST ~/subscriptions/single/test");
        self.add(Action::Receive(200));
        self.request("relay DELETE ~/subscriptions/single");

        self.subscribe("batch", json!({ "start": "beginning", "max_events": 10 }));
        self.deliveries("batch");
        self.write("", "I5 1 issue BOLT 2026-01-05 1");
        self.deliveries("batch");
        self.request("relay POST ~/subscriptions/batch/test");
        self.add(Action::Receive(200));
        self.request("relay GET ~/subscriptions/batch/attempts?limit=2");
    }

    fn controls(&mut self) {
        self.request("relay POST ~/subscriptions/batch/rotate-secret")
            .body(json!({ "secret": SECRETS[1], "overlap_seconds": 3600 }));
        self.request("relay POST ~/subscriptions/batch/pause");
        self.request("relay POST ~/subscriptions/batch/resync").body(json!({ "reason": "the receiver lost its data" }));
        self.subscribe_again("batch", json!({ "types": ["shortage.*"], "items": ["BOLT"], "locations": ["main"] }));
        self.request("relay POST ~/subscriptions/batch/resume");
        self.deliveries("batch");
        self.request("relay POST ~/subscriptions/batch/pause");
        self.request("relay POST ~/subscriptions/batch/replay").body(json!({ "after": 0 }));

        self.add(Action::Receive(410));
        self.request("relay POST ~/subscriptions/batch/resume");
        self.request("relay GET ~/subscriptions/batch")
            .until(json!({ "body": { "state": "disabled", "in_flight": false } }));
        self.add(Action::Receive(200));
        self.request("relay GET ~/subscriptions")
            .until(json!({ "body": { "data": [{}, { "lag": 0, "in_flight": false }] } }))
            .unpin("url");
        self.request("relay DELETE ~/subscriptions/batch");
    }

    /// Changes the terms, and keeps the secrets.
    fn subscribe_again(&mut self, name: &str, mut terms: Value) {
        terms["url"] = json!("{receiver}");
        self.request(&format!("relay PUT ~/subscriptions/{name}")).body(terms);
    }

    fn refusals(&mut self) {
        let ingest = [
            "/nowhere",
            "/v1/ledgers/nobody",
            "/v1/ledgers/Not%20A%20Name",
            "~/movements/nothing",
            "~/movements?limit=0",
            "~/movements?cursor=x",
            "~/movements?colour=red",
            "~/explain?item=NUT&location=main&day=2026-01-01",
            "~/snapshot?as_of=999",
            "~/reruns/999",
        ];
        self.get_each("ingest", &ingest);
        self.get_each("relay", &["~/subscriptions/nobody", "~/events?after=-1", "~/events?types=sale"]);
        self.get_each("consumer", &["/v1/ledgers/nobody/balances", "~/stock?on=soon"]);
        self.request("ingest DELETE ~/movements");
        self.request("ingest PUT ~").body(json!({ "time_zone": "Asia/Tokyo" }));
        self.request("ingest POST ~/movements").header("content-type", "application/json").body("{");
        self.request("ingest POST ~/movements").header("content-type", "text/plain").body("hello");
        self.request("ingest POST ~/movements")
            .body(json!([{ "id": 7, "revision": 0, "type": "sale", "item": "", "occurred_at": "x", "qty": 1 }]));
        self.write("", "bad 1 issue BOLT 2026-01-01 -1");
        self.write("", "bad 1 receipt BOLT 2026-01-01 0.0000000001");
        self.request("ingest POST ~/movements/I1/cancellations").body(json!({}));
        self.request("ingest PATCH ~/keys")
            .body(json!({ "item": "BOLT", "location": "main", "threshold_from": "2026-01-01" }));
        self.request("relay DELETE ~/subscriptions/view");
        self.request("relay PUT ~/subscriptions/bad").body(json!({ "url": "{receiver}", "max_events": 0 }));
        self.request("consumer POST /v1/webhooks").body(json!({}));
    }

    /// One record a commit, so that each event has one cause.
    fn seeded_writes(&mut self) {
        self.open_ledger("seeded", "Europe/Berlin");
        self.request("ingest PATCH ~/keys").body(json!([
            { "item": "A", "location": "main", "opening": 20, "threshold": 10 },
            { "item": "B", "location": "main", "opening": "7.5", "threshold": 5,
              "threshold_changes": [{ "from": "2026-06-01", "threshold": null }] },
        ]));
        let mut workload = Workload::new(1);
        for _ in 0..48 {
            self.request("ingest POST ~/movements").body(workload.record());
        }
        self.request("ingest PATCH ~/keys")
            .body(json!({ "item": "A", "location": "main", "threshold": 3, "threshold_from": "2026-05-05" }));
        self.write("", "c1 1 count A 2026-03-29T02:30:00 12");
        self.write("", "t1 1 transfer A@north 2026-03-29T23:30:00Z 2 main");
        self.catch_up();

        self.get_each("relay", &["~/events"]);
        let ingest = [
            "~/snapshot",
            "~/keys?location=main",
            "~/movements?item=A&location=north&from=2026-02-01&to=2026-10-01",
            "~/explain?item=A&location=main&day=2026-03-29",
            "~/explain?item=B&location=main&day=2026-12-01",
        ];
        self.get_each("ingest", &ingest);
        let consumer =
            ["~/alerts", "~/shortages", "~/stock?on=2026-06-30&low=true", "~/stock?on=2026-12-31&negative=true"];
        self.get_each("consumer", &consumer);
        for rows in ["view.balances", "view.alerts", "view.keys"] {
            self.add(Action::Sql(format!("SELECT * FROM {rows} WHERE ledger = 'seeded' ORDER BY 2, 3, 4")));
        }
        self.add(Action::Sql("SELECT * FROM view.stock_on('seeded', '2026-06-30') ORDER BY 1, 2".into()));
    }

    fn write_options(&mut self) {
        self.open_ledger("options", "UTC");
        self.write("?dry_run=true&include=events", "a 5 receipt NUT 2026-01-01 10");
        self.write("?backfill=true&include=events", "a 5 receipt NUT 2026-01-01 10");
        self.write("", "a 5 receipt NUT 2026-01-01 10.0");
        self.write("", "a 4 receipt NUT 2026-01-01 9");
        self.write("?on_conflict=reject", "a 5 receipt NUT 2026-01-01 11");
        let amendment = json!({ "type": "receipt", "item": "NUT", "location": "main", "occurred_at": "2026-01-01", "quantity": 12 });
        for _ in 0..2 {
            self.request("ingest POST ~/movements/a/amendments?revision=auto").body(amendment.clone());
        }
        self.write("", "last 9007199254740991 receipt NUT 2026-01-02 1");
        self.request("ingest POST ~/movements/last/cancellations?revision=auto").body(json!({}));

        for quantity in [1, 1, 2] {
            self.write("", &format!("keyed 1 issue NUT 2026-01-03 {quantity}")).header("idempotency-key", "once");
        }
        self.request("ingest POST ~/movements")
            .header("content-type", "application/x-ndjson")
            .header("x-request-id", "mine")
            .body(format!("{}\n", record("line 1 adjustment NUT 2026-01-04 -0.5")));
        self.request("ingest POST ~/movements?date_order=dmy&decimal_mark=comma")
            .header("content-type", "text/csv")
            .body("id;type;item;location;occurred_at;quantity\nrow;issue;NUT;main;05.01.2026;1,25\n");
        self.request("ingest PATCH ~/keys")
            .header("content-type", "text/csv")
            .body("item,location,opening,threshold\nNUT,main,1,20\n");

        self.request("ingest POST ~/movements?on_invalid=quarantine")
            .body(records(&["bad 1 sale NUT 2026-01-06 1", "good 1 issue NUT 2026-01-06 1"]));
        self.get_each("ingest", &["~/quarantine", "~/history"]);
        self.command("verify --json --ledger options --target ledger");
        self.request("ingest POST ~/quarantine/1/dismiss").body(json!({ "reason": "sent again" }));
        self.get_each("ingest", &["~/quarantine", "~/quarantine?include=dismissed"]);
    }

    fn conflicts(&mut self) {
        self.open_ledger("conflicts", "UTC");
        self.write("", "x 1 receipt PIN 2026-01-01 10");
        self.write("", "y 1 receipt PIN 2026-01-02 5");
        self.write("?include=events", "x 1 transfer PIN 2026-01-01 4 north");
        self.write("", "y 1 cancel");
        self.write("", "z 1 issue PIN 2026-01-03 2");
        self.catch_up();
        let ingest = [
            "~/conflicts?limit=1",
            "~/conflicts?limit=1&cursor={next}",
            "~/conflicts?item=PIN&location=north",
            "~/movements/x",
            "~/keys",
            "~/balances?item=PIN&location=main",
            "~/explain?item=PIN&location=main&day=2026-01-03",
        ];
        self.get_each("ingest", &ingest);
        self.get_each("consumer", &["~/keys", "~/balances", "~/stock?on=2026-01-03"]);
        self.add(Action::Sql("SELECT * FROM view.keys WHERE ledger = 'conflicts' ORDER BY 2, 3".into()));
        self.command("verify --json --ledger conflicts");
        self.write("", "y 2 receipt PIN 2026-01-02 6");
        self.write("", "x 2 receipt PIN 2026-01-01 9");
        self.get_each("ingest", &["~/conflicts"]);
        self.get_each("relay", &["~/events"]);
    }

    fn repairs(&mut self) {
        self.open_ledger("repairs", "UTC");
        self.write("", "one 1 receipt CAP 2026-01-01 10");
        self.write("", "two 1 receipt CAP 2026-01-01 10");
        self.get_each("ingest", &["~/duplicates", "~/duplicates?item=CAP&from=2026-01-02"]);
        for rerun in [
            json!({ "action": "duplicate", "movement": "two", "reason": "typed twice" }),
            json!({ "action": "recompute", "item": "CAP", "location": "main", "from": "2026-01-01" }),
            json!({ "action": "rebuild" }),
        ] {
            self.request("ingest POST ~/reruns").body(rerun);
            self.catch_up();
        }
        self.request("ingest POST ~/reruns").body(json!({ "action": "duplicate", "movement": "two" }));
        self.request("ingest POST ~/reruns").body(json!({ "action": "duplicate" }));
        self.request("ingest POST ~/reruns").body(json!({ "action": "rebuild", "item": "NONE" }));
        self.get_each("ingest", &["~/reruns?state=done&item=CAP", "~/reruns/1", "~/movements/two", "~/duplicates"]);
        self.request("ingest POST ~/reruns/1/retry");
        self.request("ingest POST ~/reruns/1/dismiss").body(json!({ "reason": "too late" }));
        self.get_each("relay", &["~/events"]);
    }

    fn period_lock(&mut self) {
        self.request("ingest PATCH ~").body(json!({ "closed_through": "2026-01-31" }));
        self.write("", "one 2 receipt CAP 2026-02-01 10");
        self.request("ingest PATCH ~/keys").body(json!({ "item": "CAP", "location": "main", "opening": 1 }));
        self.write("", "february 1 issue CAP 2026-02-01 1");
        self.write("?override=audit+finding", "one 2 receipt CAP 2026-01-01 11");
        self.get_each("ingest", &["~/movements/one"]);
        self.request("ingest PATCH ~").body(json!({ "closed_through": null }));
    }

    fn requests_of_many_records(&mut self) {
        self.open_ledger("many", "America/New_York");
        let mut workload = Workload::new(2);
        for _ in 0..3 {
            let records: Value = (0..15).map(|_| workload.record()).collect();
            self.request("ingest POST ~/movements?include=events").body(records).unpin("cause");
        }
        self.catch_up();
        self.request("consumer GET ~/snapshot");
    }

    fn commands(&mut self) {
        self.open_ledger("files", "UTC");
        let keys = "item,location,opening,threshold\nBOLT,main,100,60\n";
        self.command("import --json --ledger files --keys").body(keys);
        let header = "Ref,item,occurred_at,quantity\n";
        let import = "import --json --ledger files --column id=Ref --set type=issue --set location=main --source erp";
        self.command(import).body(format!("{header}a,BOLT,2026-01-01,50\nb,\"=NUT, big\",2026-01-02,20\n"));
        self.command(&format!("{import} --sync --from 2026-01-01 --to 2026-01-31"))
            .body(format!("{header}b,\"=NUT, big\",2026-01-02,21\nc,BOLT,2026-01-03,45\n"));
        self.command(import).body(format!("{header}d,BOLT,2026-01-04,many\n")).unpin("cause");
        self.command("rerun --json --ledger files --item BOLT --wait");
        self.catch_up();
        for subject in ["balances", "alerts", "stock --on 2026-01-31", "movements", "balances --as-of 2"] {
            self.command(&format!("export {subject} --ledger files"));
        }
        self.command("verify --json --ledger files");
        self.command("verify --json --ledger seeded --target ledger");
        self.command("verify --ledger nobody");
        self.command("status --json --ledger files")
            .until(json!({ "body": { "subscriptions": [{ "lag": 0, "in_flight": false }] } }))
            .unpin("url");
    }

    /// Last, because the first token closes the services.
    fn tokens(&mut self) {
        let bearer = "Bearer {token}";
        self.command("token create erp --json --role write --ledger files");
        for line in ["ingest GET ~", "relay GET ~/events", "consumer GET ~/position"] {
            self.request(line).until(json!({ "status": 401 }));
        }
        self.write("", "sent 1 issue BOLT 2026-02-01 1").header("authorization", bearer);
        for line in ["ingest GET ~/movements/sent", "ingest GET /v1/ledgers/default", "relay GET ~/subscriptions"] {
            self.request(line).header("authorization", bearer);
        }
        self.write("?override=why", "sent 2 cancel").header("authorization", bearer);
        self.command("token revoke erp --json");
        self.command("token list --json");
        self.request("consumer GET ~/position").header("authorization", bearer).until(json!({ "status": 401 }));
    }
}
