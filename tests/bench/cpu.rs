//! The CPU time that processes have used. Only Linux tells.

use std::fs;

const TICKS_A_SECOND: f64 = 100.0;

/// Seconds, with those of the children that it has waited for.
pub fn of(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    let ticks = after_name.split_whitespace().skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap());
    ticks.sum::<f64>() / TICKS_A_SECOND
}

/// The same with its running children too, as for PostgreSQL.
pub fn of_family(pid: u32) -> f64 {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    of(pid) + children.split_whitespace().map(|child| of(child.parse().unwrap())).sum::<f64>()
}
