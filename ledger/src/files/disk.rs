//! Changes to files and folders that must survive a power cut.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, Write},
    ops::Range,
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt},
    path::Path,
};

use crate::error::is_read_only;

/// The mode of a file that whoever may enter its folder may use.
pub const SHARED: u32 = 0o666;
/// The mode of a file that only its owner may read.
pub const SECRET: u32 = 0o600;

/// The ending of a file that does not have its name yet.
pub const STAGED: &str = "new";

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a folder and its missing parents, for their owner alone: ledgers hold personal data.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Syncs a folder and all above it, since whoever made them may have been killed before doing so.
pub fn sync_path(folder: &Path) -> io::Result<()> {
    fs::canonicalize(folder)?.ancestors().try_for_each(|folder| match sync_folder(folder) {
        // No such folder was made by a ledger.
        Err(error) if is_read_only(&error) || error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        synced => synced,
    })
}

/// Opens a file for reading and writing, making it if need be.
pub fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}

/// Gives `path` these contents, whole or not at all. Callers must take turns.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    put(path, bytes, mode).and_then(|()| sync_folder(parent(path)))
}

/// As [`replace`], but the caller syncs the folder.
pub fn put(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let staged = path.with_added_extension(STAGED);
    // One that a crash left behind would keep its old mode.
    fs::remove_file(&staged).ok();
    let write = || {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&staged)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&staged, path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&staged)))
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

/// A lock on a file or a folder. It is released outright, since closing the file would leave it to
/// any process that was forked meanwhile.
pub struct Lock(File);

impl Lock {
    /// Waits until it is alone.
    pub fn alone(file: File) -> io::Result<Self> {
        loop {
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return locked.map(|()| Self(file)),
            }
        }
    }

    /// Fails with `WouldBlock` if another has it.
    pub fn alone_now(file: File) -> io::Result<Self> {
        Ok(file.try_lock().map(|()| Self(file))?)
    }

    /// Fails with `WouldBlock` if another has it alone.
    pub fn shared_now(file: File) -> io::Result<Self> {
        Ok(file.try_lock_shared().map(|()| Self(file))?)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}
