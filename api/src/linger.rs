//! Lets a client finish sending a body that was refused early. Closing on it instead resets the
//! connection, and most clients then report that and never show the refusal.

use std::{
    future::poll_fn,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use hyper::{
    Request,
    body::{Body, Bytes, Frame, Incoming, SizeHint},
    header,
};
use tokio::{runtime::Handle, time::timeout};

const LONGEST: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// A request's body. What is unread when it is dropped is read and thrown away.
pub(crate) struct Lingering {
    body: Option<Incoming>,
    /// The client sends nothing until the body is first asked for.
    is_held_back: bool,
}

pub(crate) fn lingering(request: Request<Incoming>) -> Request<Lingering> {
    let is_held_back = request.headers().contains_key(header::EXPECT);
    request.map(|body| Lingering { body: Some(body), is_held_back })
}

impl Body for Lingering {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        self.is_held_back = false;
        let frame =
            self.body.as_mut().map_or(Poll::Ready(None), |body| Pin::new(body).poll_frame(context));
        self.body.take_if(|_| matches!(frame, Poll::Ready(None)));
        frame
    }

    fn size_hint(&self) -> SizeHint {
        self.body.as_ref().map_or(SizeHint::with_exact(0), Body::size_hint)
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        let unread = self.body.take().filter(|body| !body.is_end_stream() && !self.is_held_back);
        if let Some((mut body, Ok(runtime))) = unread.map(|body| (body, Handle::try_current())) {
            runtime.spawn(timeout(LONGEST, async move {
                while let Ok(Some(Ok(_))) = timeout(
                    LONGEST_PAUSE,
                    poll_fn(|context| Pin::new(&mut body).poll_frame(context)),
                )
                .await
                {}
            }));
        }
    }
}
