//! Refold from outside: real PostgreSQL, real sockets, real processes.

mod access;
mod audit;
mod cases;
mod client;
mod conflict_counts;
mod deliveries;
mod export;
mod faults;
mod headers;
mod import;
mod import_forms;
mod launch;
mod movements;
mod operations;
mod plans;
mod refusals;
mod replay;
mod reruns;
mod restores;
mod shortcuts;
mod structure;
mod subscriptions;
mod support;
mod verify;
mod view;
mod writes;
