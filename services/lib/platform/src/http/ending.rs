//! The body of a streamed reply, which ends in order only if its writer has written all of it.

use std::io;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use refold_api::stream::CUT_LINE;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::Problem;

/// Lets [`CUT_LINE`] leave before the connection is reset, which discards whatever is unsent.
const BEFORE_RESET: Duration = Duration::from_millis(500);
/// At a reset nginx discards the buffer that it was filling, of 4 or 8 KiB. These spaces push the line out of it.
static PADDING: [u8; 16 << 10] = [b' '; _];

/// A writer that fails, panics or is dropped leaves [`CUT_LINE`] and then an error, on which the server resets the
/// connection. The line is for readers behind something that turns a reset into an ordinary close.
pub(super) fn body(
    first: Option<Bytes>,
    mut chunks: mpsc::Receiver<Bytes>,
    writer: JoinHandle<Result<(), Problem>>,
) -> Body {
    let rest = stream::poll_fn(move |context| chunks.poll_recv(context));
    let written = stream::iter(first).chain(rest).map(Ok);
    let ending = stream::once(writer).flat_map(|outcome| match outcome {
        Ok(Ok(())) => stream::empty().left_stream(),
        _ => cut().right_stream(),
    });
    Body::from_stream(written.chain(ending))
}

fn cut() -> impl stream::Stream<Item = io::Result<Bytes>> {
    let notice = [CUT_LINE.as_bytes(), &PADDING].map(Bytes::from_static);
    let failure = async {
        tokio::time::sleep(BEFORE_RESET).await;
        Err(io::Error::other("the stream was cut short"))
    };
    stream::iter(notice).map(Ok).chain(stream::once(failure))
}
