//! How a streamed reply tells its end from a cut.

/// The last line of a stream that failed. Its quote never closes, so it is neither CSV nor JSON.
pub const CUT_LINE: &str = "\"Refold: this stream was cut short, and what is above is incomplete\r\n";

/// The `Prefer` header (RFC 7240) that asks for CSV to end with its [`count_line`].
pub const PREFER_COUNT_LINE: &str = "count-line";

/// Gives the number of lines before it, the header's included. It has no comma, so no row can look like it.
pub fn count_line(lines: u64) -> String {
    format!("#count {lines}\r\n")
}
