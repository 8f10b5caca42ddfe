//! Reads a request's body within the limits of size, time and memory.

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, StatusCode, header},
};
use futures_util::StreamExt;
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Duration, Instant, timeout_at},
};

use crate::{limits, orgs::Org, problem::Problem};

fn too_large() -> Problem {
    let why = format!(
        "a request's body has at most {} MiB, after decompression",
        limits::BODY_BYTES >> 20
    );
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why)
}

/// The body, and the organization's memory that it takes for as long as the permit is held.
pub(crate) async fn read(
    headers: &HeaderMap,
    body: Body,
    org: &Org,
    patience: Duration,
) -> Result<(Bytes, Option<OwnedSemaphorePermit>), Problem> {
    // The layer that undoes gzip removes the header.
    if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(Problem::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the only content encoding is gzip",
        ));
    }
    let declared = headers
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if declared.is_some_and(|bytes| bytes > limits::BODY_BYTES) {
        return Err(too_large());
    }
    let (mut pieces, mut bytes, mut permit) =
        (body.into_data_stream(), Vec::new(), None::<OwnedSemaphorePermit>);
    let deadline = Instant::now() + limits::PATIENCES_PER_BODY * patience;
    loop {
        let Ok(piece) = timeout_at(deadline.min(Instant::now() + patience), pieces.next()).await
        else {
            let (pause, all) =
                (patience.as_secs(), (limits::PATIENCES_PER_BODY * patience).as_secs());
            let why =
                format!("a request's body may pause for {pause} seconds, and take {all} in all");
            return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, why));
        };
        let piece = piece
            .transpose()
            .map_err(|error| Problem::bad_request(format!("the body cannot be read: {error}")))?;
        let Some(piece) = piece else { return Ok((bytes.into(), permit)) };
        if bytes.len() + piece.len() > limits::BODY_BYTES {
            return Err(too_large());
        }
        let room = org.buffered_bytes.clone().try_acquire_many_owned(piece.len() as u32).map_err(
            |_| {
                let why = format!(
                    "an organization may have {} MiB of requests in progress; try again shortly",
                    limits::BUFFERED_BYTES >> 20
                );
                Problem::new(StatusCode::SERVICE_UNAVAILABLE, why)
            },
        )?;
        match &mut permit {
            Some(permit) => permit.merge(room),
            None => permit = Some(room),
        }
        bytes.extend_from_slice(&piece);
        // Decompression can go on for long without ever waiting for the network.
        tokio::task::coop::consume_budget().await;
    }
}
