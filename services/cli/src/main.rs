//! The `refold` binary: the three services, and clients of their HTTP API.

mod backup;
mod changeset;
mod client;
mod demo;
mod export;
mod import;
mod listen;
mod logging;
mod migrate;
mod output;
mod place;
mod reconcile;
mod replay;
mod rerun;
mod revert;
mod serve;
mod show;
mod sorter;
mod status;
mod streams;
mod token;
mod up;
mod verify;

use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};
use refold_platform::ServiceName;
use tokio::runtime::Runtime;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A correction-aware inventory ledger. Every flag has a variable: --database-url is REFOLD_DATABASE_URL.
#[derive(Parser)]
#[command(name = "refold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Logging")]
    logging: logging::Logging,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run all three services, with a private PostgreSQL unless given one
    Up(up::Up),
    /// Run the service that takes movements
    Ingest(serve::Ingest),
    /// Run the service that delivers webhooks
    Relay(serve::Relay),
    /// Run the service that keeps the view
    Consumer(serve::Consumer),
    /// Show the worked example on a throwaway stack
    Demo(demo::Demo),
    /// Make, list and revoke tokens
    Token(token::Tokens),
    /// Send movements, or the settings of keys or items, from CSV, TSV, xlsx, JSON or NDJSON
    Import(Box<import::Import>),
    /// Write balances, alerts, stock, movements, values or a month-end report as CSV
    Export(export::Export),
    /// Put back everything that an import, or another changeset, changed
    Revert(revert::Revert),
    /// Compare another system's balances with one day's stock
    Reconcile(reconcile::Reconcile),
    /// Check the view, or the ledger, against an independent oracle
    Verify(verify::Verify),
    /// Derive results again, for one key or many
    Rerun(rerun::Rerun),
    /// Feed a ledger's history into a fresh ledger, and compare the two
    Replay(replay::Replay),
    /// Copy the database to a file, while the services run
    Backup(backup::Backup),
    /// Put a backup in place, all or nothing
    Restore(backup::Restore),
    /// Bring the database's schemas up to date, and exit
    Migrate(migrate::Migrate),
    /// Show where a ledger, its view and its subscriptions stand
    Status(status::Status),
    /// Subscribe, and print events as they arrive
    Listen(listen::Listen),
    /// Print a service's OpenAPI document
    Openapi {
        /// ingest, relay or consumer
        service: ServiceName,
    },
}

fn main() -> ExitCode {
    // Freed memory goes back within 10 ms, not a second. Otherwise one burst's peak stands on top of the last one's.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 10);
    let Cli { command, logging } = parse().unwrap_or_else(|error| error.exit());
    logging.start(matches!(command, Command::Ingest(_) | Command::Relay(_) | Command::Consumer(_)));
    match runtime(&command).block_on(run(command)) {
        Ok(code) => code,
        Err(error) if show::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("refold: {}", show::plain(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn runtime(command: &Command) -> Runtime {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    // A ledger's commits run one after another on ingest's writer threads, and set its rate. Requests leave them a core.
    if let Command::Ingest(_) = command {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        builder.worker_threads((cores - 1).max(1));
    }
    builder.enable_all().build().expect("a process can start a thread")
}

fn parse() -> Result<Cli, clap::Error> {
    let mut definition = with_variables(Cli::command());
    let arguments = import::with_profile(&definition, std::env::args_os().collect());
    let arguments = arguments.map_err(|error| definition.error(ErrorKind::InvalidValue, format!("{error:#}")))?;
    let matches = definition.try_get_matches_from_mut(arguments)?;
    let mut cli = Cli::from_arg_matches(&matches)?;
    if let Command::Import(import) = &mut cli.command {
        import.given = import::GivenFlags::of(&definition, &matches);
    }
    Ok(cli)
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Up(up) => up.run().await?,
        Command::Ingest(ingest) => ingest.run().await?,
        Command::Relay(relay) => relay.run().await?,
        Command::Consumer(consumer) => consumer.run().await?,
        Command::Demo(demo) => demo.run().await?,
        Command::Token(tokens) => tokens.run().await?,
        Command::Import(import) => return import.run().await,
        Command::Export(export) => export.run().await?,
        Command::Revert(revert) => revert.run().await?,
        Command::Reconcile(reconcile) => return reconcile.run().await,
        Command::Verify(verify) => return verify.run().await,
        Command::Rerun(rerun) => rerun.run().await?,
        Command::Replay(replay) => return replay.run().await,
        Command::Backup(backup) => backup.run().await?,
        Command::Restore(restore) => restore.run().await?,
        Command::Migrate(migrate) => migrate.run().await?,
        Command::Status(status) => status.run().await?,
        Command::Listen(listen) => listen.run().await?,
        Command::Openapi { service: ServiceName::Ingest } => show::json(&refold_ingest::openapi())?,
        Command::Openapi { service: ServiceName::Relay } => show::json(&refold_relay::openapi())?,
        Command::Openapi { service: ServiceName::Consumer } => show::json(&refold_consumer::openapi())?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives every flag its `REFOLD_*` variable. Help does not show their values, which may be secrets.
fn with_variables(command: clap::Command) -> clap::Command {
    command.mut_args(with_variable).mut_subcommands(with_variables)
}

fn with_variable(arg: Arg) -> Arg {
    let Some(flag) = arg.get_long() else { return arg };
    let variable = format!("REFOLD_{}", flag.to_uppercase().replace('-', "_"));
    let is_switch = matches!(arg.get_action(), ArgAction::SetTrue);
    let arg = arg.env(variable).hide_env_values(true);
    if is_switch { arg.value_parser(BoolishValueParser::new()) } else { arg }
}
