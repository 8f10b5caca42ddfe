//! Overlaps making items with using them.

use std::{sync::mpsc::sync_channel, thread};

const CHUNK: usize = 128;
/// How far the maker may get ahead.
const CHUNKS: usize = 32;

/// Gives `consume` the items in order. If there are many, another thread makes them meanwhile.
pub(super) fn ahead<T: Send, R>(
    mut items: impl ExactSizeIterator<Item = T> + Send,
    consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    if items.len() <= 2 * CHUNK {
        return consume(&mut items);
    }
    let (made, to_use) = sync_channel::<Vec<T>>(CHUNKS);
    thread::scope(|scope| {
        scope.spawn(move || {
            while items.len() > 0 && made.send(items.by_ref().take(CHUNK).collect()).is_ok() {}
        });
        consume(&mut to_use.into_iter().flatten())
    })
}
