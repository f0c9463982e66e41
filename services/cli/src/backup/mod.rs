//! `refold backup` and `refold restore`. A backup is an archive of `pg_dump`, in its custom format.

mod programs;
mod restore;
mod script;
mod take;

pub use restore::Restore;
pub use take::Backup;
