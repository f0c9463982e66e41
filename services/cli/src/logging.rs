//! Logs, on standard error.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
pub struct Logging {
    /// A level such as `debug`, which logs every request [default: info for a service, otherwise warn]
    #[arg(long, global = true, value_name = "FILTER")]
    log: Option<String>,
    /// How log lines are written
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub fn start(self, is_service: bool) {
        let level = self.log.unwrap_or(if is_service { "info" } else { "warn" }.into());
        // These would log the URLs of subscriptions and the parameters of connections, which may hold secrets.
        let filter = EnvFilter::new(format!("{level},sqlx=error,hyper_util=warn,reqwest=warn"));
        let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
        match self.log_format {
            Format::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
            Format::Json => logs.json().flatten_event(true).with_span_list(false).init(),
        }
    }
}
