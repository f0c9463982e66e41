//! The settings of a pool's sessions.

use std::time::Duration;

use sqlx::PgConnection;

/// What a pool's statements are like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    /// Queries whose best plan depends on their parameters.
    Mixed,
    /// A fixed set of statements that look rows up by key. Each is planned once, and always through its index,
    /// so that a plan made while a table was empty is still right when it is large.
    Keyed,
    /// Small reads that are repeated anyway, and so are not worth a long wait.
    Polling,
}

/// A busy worker may take that long to accept a connection.
const LEAST_WORKER_PATIENCE: Duration = Duration::from_secs(3);

/// A run-time setting of PostgreSQL, and its value.
type Setting = (&'static str, &'static str);

impl Workload {
    /// Above the server's limit for a statement, which a stream lifts.
    pub(super) fn longest_wait(self) -> Duration {
        match self {
            Self::Mixed => Duration::from_secs(3600),
            Self::Keyed => Duration::from_secs(130),
            Self::Polling => Duration::from_secs(8),
        }
    }

    fn planner_settings(self) -> &'static [Setting] {
        match self {
            Self::Mixed | Self::Polling => &[("plan_cache_mode", "force_custom_plan")],
            Self::Keyed => &[
                ("plan_cache_mode", "force_generic_plan"),
                ("enable_seqscan", "off"),
                ("enable_bitmapscan", "off"),
                ("enable_hashjoin", "off"),
                ("enable_mergejoin", "off"),
                ("enable_memoize", "off"),
                ("enable_material", "off"),
            ],
        }
    }
}

/// Gives a new session its timeouts, its durability and its planner's settings.
pub(super) async fn configure(
    connection: &mut PgConnection,
    stall_timeout: Duration,
    workload: Workload,
    has_citus: bool,
) -> sqlx::Result<()> {
    let idle_ms = stall_timeout.as_millis().to_string();
    let lock_ms = (stall_timeout.as_millis() * 3).to_string();
    let mut settings = vec![
        ("idle_in_transaction_session_timeout", idle_ms.as_str()),
        ("lock_timeout", lock_ms.as_str()),
        ("statement_timeout", "120s"),
        ("jit", "off"),
        // A warning is all that tells of a commit that the standby has not confirmed.
        ("client_min_messages", "warning"),
        ("default_transaction_isolation", "read committed"),
    ];
    let connect_ms = stall_timeout.max(LEAST_WORKER_PATIENCE).as_millis().to_string();
    if has_citus {
        // Citus picks the worker as it plans, so it must know the ledger by then.
        settings.extend_from_slice(Workload::Mixed.planner_settings());
        settings.push(("citus.propagate_set_commands", "local"));
        settings.push(("citus.node_connection_timeout", &connect_ms));
    } else {
        settings.extend_from_slice(workload.planner_settings());
    }
    let (names, values): (Vec<&str>, Vec<&str>) = settings.into_iter().unzip();
    sqlx::query_file!("sql/configure_session.sql", names as _, values as _).fetch_all(connection).await?;
    Ok(())
}
