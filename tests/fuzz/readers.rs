//! Any bytes as a file. Most of them come to the CSV reader.
#![no_main]

mod check;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check::check(bytes));
