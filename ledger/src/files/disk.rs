//! Changes to files and folders that must survive a power cut.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, ErrorKind, Write},
    ops::Range,
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt},
    path::Path,
};

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a folder and its missing parents, for their owner alone: ledgers hold personal data.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder
        .ancestors()
        .take_while(|path| !path.as_os_str().is_empty() && !path.exists())
        .collect();
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    missing.into_iter().try_for_each(|folder| sync_folder(parent(folder)))
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Opens a file for reading and writing, making it if need be.
pub fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

fn write_synced(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut file =
        OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Gives `path` these contents, whole or not at all. Callers must take turns.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let staged = path.with_extension("new");
    write_synced(&staged, bytes, 0o666)?;
    fs::rename(&staged, path)?;
    sync_folder(parent(path))
}

/// Makes a file that only its owner can read, unless someone else makes it first.
pub fn create_secret(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_folder(parent(path))?;
    let staged = path.with_extension(const_hex::encode(crate::random_bytes::<8>()));
    // A link, unlike a rename, never replaces a key that is already in use.
    let linked = write_synced(&staged, bytes, 0o600).and_then(|()| fs::hard_link(&staged, path));
    let removed = fs::remove_file(&staged);
    match linked {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => removed.and_then(|()| sync_folder(parent(path))),
    }
}

/// Overwrites `bytes` of a file with zeroes, without syncing.
pub fn zero(file: &File, bytes: Range<usize>) -> io::Result<()> {
    // Page by page: a longer write makes the kernel cache the file in large units, which slows
    // every later small write and sync.
    const PAGE: [u8; 4096] = [0; 4096];
    let mut at = bytes.start;
    while at < bytes.end {
        let length = (PAGE.len() - at % PAGE.len()).min(bytes.end - at);
        file.write_all_at(&PAGE[..length], at as u64)?;
        at += length;
    }
    Ok(())
}
