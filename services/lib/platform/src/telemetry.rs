//! Prometheus metrics: counters that the code bumps as it goes, and gauges read from the database at each scrape.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use metrics::{Counter, Histogram, Key, KeyName, Label, Metadata, Recorder, SharedString, Unit};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle, PrometheusRecorder};
use refold_api::ServiceName;

static COUNTERS: OnceLock<Arc<Counters>> = OnceLock::new();

/// A recorder for each service, so that in a process that runs several, each counter is served by one port only.
struct Counters {
    recorders: [PrometheusRecorder; 3],
    /// The first service of the process, which serves what belongs to none.
    first: ServiceName,
}

impl Counters {
    /// The first call installs the process's recorder.
    fn of(service: ServiceName) -> PrometheusHandle {
        let counters = COUNTERS.get_or_init(|| {
            let counters = Arc::new(Self { recorders: [(); 3].map(|()| new_recorder()), first: service });
            // A program that embeds a service may have installed its own.
            let _ = metrics::set_global_recorder(counters.clone());
            counters
        });
        counters.recorders[service as usize].handle()
    }

    /// A metric belongs to the service in its `service` label, or else to the one whose crate records it.
    fn recorder_for(&self, key: &Key, metadata: &Metadata) -> &PrometheusRecorder {
        let label = key.labels().find(|label| label.key() == "service").map(Label::value);
        let name = label.or_else(|| metadata.target().split("::").next()?.strip_prefix("refold_"));
        let owner = ServiceName::ALL.iter().find(|service| Some(service.as_str()) == name);
        &self.recorders[*owner.unwrap_or(&self.first) as usize]
    }
}

/// No metric has a description.
impl Recorder for Counters {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, metadata: &Metadata) -> Counter {
        self.recorder_for(key, metadata).register_counter(key, metadata)
    }

    fn register_gauge(&self, key: &Key, metadata: &Metadata) -> metrics::Gauge {
        self.recorder_for(key, metadata).register_gauge(key, metadata)
    }

    fn register_histogram(&self, key: &Key, metadata: &Metadata) -> Histogram {
        self.recorder_for(key, metadata).register_histogram(key, metadata)
    }
}

fn new_recorder() -> PrometheusRecorder {
    let sizes = [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, 16384.0, 65536.0];
    let seconds = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];
    let builder = PrometheusBuilder::new().set_buckets(&sizes);
    let builder =
        builder.and_then(|builder| builder.set_buckets_for_metric(Matcher::Suffix("_seconds".into()), &seconds));
    builder.expect("the buckets are not empty").build_recorder()
}

pub struct Gauge {
    pub name: &'static str,
    pub labels: Vec<(&'static str, String)>,
    pub value: f64,
}

pub type Gauges = Arc<dyn Fn() -> BoxFuture<'static, sqlx::Result<Vec<Gauge>>> + Send + Sync>;

/// Histograms keep every sample until this folds them into their buckets.
pub(crate) fn keep_tidy(service: ServiceName) -> impl Future<Output = ()> {
    let counters = Counters::of(service);
    async move {
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            counters.run_upkeep();
        }
    }
}

/// Gauges get a new recorder each time, so that a deleted subscription's lag does not linger.
pub(crate) async fn render(service: ServiceName, gauges: &Gauges) -> String {
    let read = gauges().await;
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        metrics::gauge!("refold_database_up").set(u8::from(read.is_ok()));
        for Gauge { name, labels, value } in read.unwrap_or_default() {
            let labels: Vec<_> = labels.iter().map(Label::from).collect();
            metrics::gauge!(name, labels).set(value);
        }
    });
    Counters::of(service).render() + &recorder.handle().render()
}
