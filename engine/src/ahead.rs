//! Overlaps making items with using them.

use std::{mem, sync::mpsc::sync_channel, thread};

const CHUNK: usize = 128;
/// How far the maker may get ahead.
const CHUNKS: usize = 32;

/// Gives `consume` the items in order. If there are many, another thread makes them meanwhile.
pub(crate) fn ahead<T: Send, R>(
    mut items: impl ExactSizeIterator<Item = T> + Send,
    consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    if items.len() <= 2 * CHUNK {
        return consume(&mut items);
    }
    beside(move |emit| _ = items.all(emit), consume)
}

/// Gives `consume` what `make` emits on another thread. Emitting tells whether more is wanted.
pub(crate) fn beside<T: Send, R>(
    make: impl FnOnce(&mut dyn FnMut(T) -> bool) + Send,
    consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    let (made, to_use) = sync_channel::<Vec<T>>(CHUNKS);
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut chunk = Vec::with_capacity(CHUNK);
            make(&mut |item| {
                chunk.push(item);
                chunk.len() < CHUNK
                    || made.send(mem::replace(&mut chunk, Vec::with_capacity(CHUNK))).is_ok()
            });
            made.send(chunk).ok();
        });
        consume(&mut to_use.into_iter().flatten())
    })
}
