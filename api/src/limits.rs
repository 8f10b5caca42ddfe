//! The server's ceilings. `docs/http.md` lists them with the reply that each gives.

use std::time::Duration;

/// Bytes in a request's body, counted after decompression.
pub const BODY_BYTES: usize = 64 << 20;
/// Bytes of request bodies that one organization may have in memory at once.
pub const BUFFERED_BYTES: usize = 512 << 20;
/// Open connections, unless the settings say otherwise.
pub const CONNECTIONS: usize = 1024;
/// Long replies that one token may be receiving at once.
pub const STREAMS_PER_TOKEN: usize = 32;
/// How long a client may take to send its headers, or pause in sending or receiving a body, unless
/// the settings say otherwise.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// A whole request body may take this many times the patience.
pub const PATIENCES_PER_BODY: u32 = 10;
/// Records in a reply, unless `limit` says otherwise.
pub const PAGE_RECORDS: usize = 1000;
/// How long a browser stays signed in to the console.
pub const SESSION: Duration = Duration::from_secs(12 * 3600);
/// How many browsers may be signed in with one token.
pub const SESSIONS_PER_TOKEN: usize = 64;
