//! What the operator tells the relay.

use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use refold_platform::ServeOptions;
use refold_platform::signing::Secret;
use url::Url;

#[derive(Clone, Debug, clap::Args)]
pub struct RelayOptions {
    /// Private addresses that subscriptions may reach, such as 10.0.0.0/8
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    pub allow_target: Vec<IpNet>,
    /// A PEM file of further certificate authorities to trust for receivers
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// How long a receiver may take to answer
    #[arg(long, default_value = "15", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    pub delivery_timeout: Duration,
    /// The wait after a first failure. It doubles, up to 5 minutes
    #[arg(long, default_value = "1", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    pub retry_after: Duration,
    /// How long a subscription may keep failing before it is parked
    #[arg(long, default_value = "259200", value_name = "SECONDS", value_parser = ServeOptions::seconds)]
    pub park_after: Duration,
}

/// Where the `view` subscription delivers.
#[derive(Clone, Debug)]
pub struct View {
    /// The consumer's base URL.
    pub url: Url,
    pub secret: Secret,
}

impl View {
    pub(crate) fn webhooks(&self) -> String {
        format!("{}/v1/webhooks", self.url.as_str().trim_end_matches('/'))
    }
}
