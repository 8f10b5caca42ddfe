//! A ledger's folder as a whole: what a backup and a restore do to it besides copying commits.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::Path,
};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::{
    disk::{self, Lock},
    head::Head,
};
use crate::{Error, Note, Result, copy::MARK, error::AtPath};

/// Copies a secret key's file, if there is one.
pub fn copy_secret(from: &Path, to: &Path) -> Result<()> {
    match fs::read(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        secret => disk::replace(to, &secret.at(from)?, disk::SECRET).at(to),
    }
}

/// Durably removes a folder of derived files.
pub fn remove_derived(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| disk::sync_folder(disk::parent(folder))).at(folder),
    }
}

/// Lets `finish` complete the ledger in `staged` while nobody writes to the one in `live`, and then
/// swaps the two at once. Tells whether there was one in `live`, which is then a mere copy.
pub fn swap_in<E: From<Error>>(
    staged: &Path,
    live: &Path,
    finish: impl FnOnce() -> Result<(), E>,
) -> Result<bool, E> {
    let writers = File::open(live.join("log")).and_then(Lock::alone).ok();
    finish()?;
    let replaces = live.exists();
    let how = if replaces { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE };
    renameat_with(CWD, staged, CWD, live, how).map_err(Into::into).at(live)?;
    disk::sync_path(disk::parent(live)).at(live)?;
    if writers.is_some() {
        // Every process that has it open then looks at it afresh, and finds it replaced.
        let head = Head::open(&staged.join("log").join("head"))?;
        head.set_erased_through((head.erased_through() != 1).into());
        let mark = staged.join("log").join(Note::Copy.name());
        disk::replace(&mark, MARK.as_bytes(), disk::SHARED).at(&mark)?;
    }
    Ok(replaces)
}
