//! Prometheus metrics: counters that the code bumps as it goes, and gauges read from the database at each scrape.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use metrics::Label;
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};

static COUNTERS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let sizes = [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, 16384.0, 65536.0];
    let seconds = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];
    let builder = PrometheusBuilder::new().set_buckets(&sizes);
    let builder =
        builder.and_then(|builder| builder.set_buckets_for_metric(Matcher::Suffix("_seconds".into()), &seconds));
    let recorder = builder.expect("the buckets are not empty").build_recorder();
    let handle = recorder.handle();
    // A program that embeds a service may have installed its own.
    let _ = metrics::set_global_recorder(recorder);
    handle
});

pub struct Gauge {
    pub name: &'static str,
    pub labels: Vec<(&'static str, String)>,
    pub value: f64,
}

pub type Gauges = Arc<dyn Fn() -> BoxFuture<'static, sqlx::Result<Vec<Gauge>>> + Send + Sync>;

/// Histograms keep every sample until this folds them into their buckets.
pub(crate) fn keep_tidy() -> impl Future<Output = ()> {
    let counters = &*COUNTERS;
    async {
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            counters.run_upkeep();
        }
    }
}

/// Gauges get a new recorder each time, so that a deleted subscription's lag does not linger.
pub(crate) async fn render(gauges: &Gauges) -> String {
    let read = gauges().await;
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        metrics::gauge!("refold_database_up").set(u8::from(read.is_ok()));
        for Gauge { name, labels, value } in read.unwrap_or_default() {
            let labels: Vec<_> = labels.iter().map(Label::from).collect();
            metrics::gauge!(name, labels).set(value);
        }
    });
    COUNTERS.render() + &recorder.handle().render()
}
