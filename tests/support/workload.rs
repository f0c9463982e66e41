//! Seeded, messy input: every type, amendments and cancels in any order, on a few keys.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use refold_protocol::Day;

use super::{Api, Value, json, record};

pub struct Workload(pub Xoshiro256PlusPlus);

impl Workload {
    pub fn new(seed: u64) -> Self {
        Self(SeedableRng::seed_from_u64(seed))
    }

    fn day(&mut self) -> Day {
        "2026-01-01".parse::<Day>().unwrap().plus(self.0.random_range(0..12) * 29)
    }

    fn item(&mut self) -> &'static str {
        ["A", "B", "Größe"].choose(&mut self.0).unwrap()
    }

    /// Revisions are drawn from so many that two never clash.
    pub fn record(&mut self) -> Value {
        let (item, day) = (self.item(), self.day());
        let kind =
            ["receipt", "issue", "issue", "adjustment", "transfer", "count", "cancel"].choose(&mut self.0).unwrap();
        let time = ["", "T08:00:00", "T17:30:00+01:00"].choose(&mut self.0).unwrap();
        let (id, revision, quantity) = (
            self.0.random_range(0..60),
            self.0.random_range(1..1_i64 << 50),
            f64::from(self.0.random_range(0..80)) / 4.0,
        );
        record(&format!(
            "m{id} {revision} {kind} {item} {day}{time} {quantity}{}",
            if *kind == "transfer" { " north" } else { "" }
        ))
    }

    /// One request: mostly records, sometimes settings.
    pub fn request(&mut self, ingest: &Api) -> reqwest::RequestBuilder {
        let (opening, threshold) = (self.0.random_range(0..30), self.0.random_range(0..20));
        let keys = ingest.request("PATCH", "~/keys");
        match self.0.random_range(0..12) {
            0 => keys.json(&json!({ "item": self.item(), "location": "main", "opening": opening,
                "threshold": threshold })),
            1 => keys.json(&json!({ "item": self.item(), "location": "main", "threshold": threshold,
                "threshold_from": self.day().plus(1) })),
            size => {
                ingest.request("POST", "~/movements").json(&Value::from_iter((0..size / 4 + 1).map(|_| self.record())))
            }
        }
    }

    pub async fn write(&mut self, ingest: &Api, requests: usize) {
        for _ in 0..requests {
            super::Answer::to(self.request(ingest)).await.ok();
        }
    }
}
