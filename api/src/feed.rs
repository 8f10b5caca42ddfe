//! New records as server-sent events. Each event's id is its `seq`, so a client that reconnects
//! misses nothing.

use std::{
    io::{self, Write},
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::Body,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use whyledger::{Ledger, Seq};

use crate::{
    orgs::{self, Org, Orgs, StreamPermit},
    outlet,
    params::{Form, Param},
    problem::Problem,
    route::Call,
};

pub(crate) const MEDIA_TYPE: &str = "text/event-stream";
pub(crate) const AFTER: Param = Param::new(
    "after",
    Form::Count,
    "Start after this seq; Last-Event-ID overrides it. By default only new records come",
);
/// Other processes' commits show only in the mapped head, and looking at it costs nanoseconds.
const POLL: Duration = Duration::from_millis(25);
/// A comment this often keeps proxies from closing a quiet stream.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

struct Feed {
    orgs: Arc<Orgs>,
    secret: String,
    next: Seq,
    last_sent: Option<Instant>,
    _permit: StreamPermit,
}

pub(crate) fn start(
    call: &Call,
    headers: &HeaderMap,
    orgs: &Arc<Orgs>,
    org: &Arc<Org>,
) -> Result<Response, Problem> {
    let resumed = headers
        .get("last-event-id")
        .map(|id| id.to_str().ok().and_then(|id| id.parse::<Seq>().ok()));
    let resumed = resumed
        .map(|id| {
            id.ok_or_else(|| Problem::bad_request("Last-Event-ID is the seq of the last event"))
        })
        .transpose()?;
    let size = call.ledger.size()?;
    let next =
        resumed.or(call.params.get(&AFTER)?).map_or(size, |after: Seq| after.saturating_add(1));
    if next > size {
        return Err(Problem::bad_request(format!("the ledger's last record is {}", size - 1)));
    }
    let (secret, _permit) = (orgs::secret(headers)?.into(), org.stream_permit(&call.ledger)?);
    let feed = Feed { orgs: orgs.clone(), secret, next, last_sent: None, _permit };
    let events =
        futures_util::stream::unfold(feed, async |mut feed| Some((feed.next_piece().await?, feed)));
    Ok((outlet::headers(MEDIA_TYPE), Body::from_stream(events)).into_response())
}

impl Feed {
    /// `None` once the token has ended or the server is stopping.
    async fn next_piece(&mut self) -> Option<io::Result<Vec<u8>>> {
        while !*self.orgs.stopping.borrow() {
            let (_, ledger) = self.orgs.authenticate(&self.secret).await.ok()?;
            let start = self.next;
            if ledger.size().ok()? > start {
                let piece =
                    tokio::task::spawn_blocking(move || events(&ledger, start)).await.ok()?;
                self.last_sent = Some(Instant::now());
                return Some(piece.map_err(|error| io::Error::other(Problem::from(error))).map(
                    |(piece, count)| {
                        self.next += count;
                        piece
                    },
                ));
            }
            if self.last_sent.is_none_or(|sent| sent.elapsed() >= KEEP_ALIVE) {
                self.last_sent = Some(Instant::now());
                return Some(Ok(b":\n\n".to_vec()));
            }
            tokio::time::sleep(POLL).await;
        }
        None
    }
}

fn events(ledger: &Ledger, start: Seq) -> whyledger::Result<(Vec<u8>, Seq)> {
    let (records, mut piece) = (ledger.records_from(start)?, Vec::new());
    for record in &records {
        write!(piece, "id: {}\ndata: ", record.seq())?;
        record.write_json(&mut piece);
        piece.extend_from_slice(b"\n\n");
    }
    ledger.record_reads()?;
    Ok((piece, records.len() as Seq))
}
