//! Files that start as JSON.
#![no_main]

mod check;

use libfuzzer_sys::Corpus;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> Corpus {
    if !matches!(bytes.first(), Some(b'[' | b'{')) {
        return Corpus::Reject;
    }
    check::check(bytes);
    Corpus::Keep
});
