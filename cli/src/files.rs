//! Files that a command names, with the name in every error.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;
use walkdir::WalkDir;

/// `error`, with the name of its file.
pub fn named(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// The input's name for messages, and its bytes; `-` is standard input.
pub fn open(path: &Path) -> io::Result<(String, Box<dyn Read>)> {
    if is_standard_stream(path) {
        return Ok(("standard input".into(), Box::new(io::stdin())));
    }
    let file =
        if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { File::open(path) };
    Ok((path.display().to_string(), Box::new(file.map_err(|error| named(path, error))?)))
}

/// Fails if an input is not there, before anything is stored.
pub(crate) fn check_present(paths: &[PathBuf]) -> io::Result<()> {
    paths
        .iter()
        .filter(|path| !is_standard_stream(path))
        .try_for_each(|path| fs::metadata(path).map(drop).map_err(|error| named(path, error)))
}

/// A small text, such as a checkpoint or a key.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    whyledger::read_text(open(path)?.1).map_err(|error| named(path, error))
}

/// The JSON files beneath a folder, in order of name, less hidden ones.
pub(crate) fn json_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_shown = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown);
    let paths = entries.map(|entry| Ok(entry?.into_path())).collect::<io::Result<Vec<_>>>()?;
    Ok(paths.into_iter().filter(|path| path.is_file() && is_json(path)).collect())
}

/// By its ending, or else by its start: event logs are often saved under other names. A gzipped
/// one counts, so that it is refused by name and not left out unseen.
fn is_json(path: &Path) -> bool {
    let (name, mut start) = (path.to_string_lossy().to_lowercase(), [0; 2]);
    [".json", ".jsonl", ".ndjson"].iter().any(|json| name.trim_end_matches(".gz").ends_with(json))
        || File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok_and(|()| start == *b"{\"")
}

/// A file that is being written, for its owner alone. It takes its name only once it is whole.
pub struct Destination(Target);

enum Target {
    Staged(NamedTempFile, PathBuf),
    /// A pipe, a device or a link, which must not be replaced.
    Direct(File),
}

impl Destination {
    /// Starts the file that is to be called `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        let create = || match fs::symlink_metadata(path) {
            Ok(metadata) if !metadata.is_file() => File::create(path).map(Target::Direct),
            _ => {
                let folder = path
                    .parent()
                    .filter(|parent| !parent.as_os_str().is_empty())
                    .unwrap_or(Path::new("."));
                fs::metadata(folder)?;
                Ok(Target::Staged(NamedTempFile::new_in(folder)?, path.into()))
            }
        };
        create().map(Self).map_err(|error| named(path, error))
    }

    /// Where its bytes go.
    pub fn writer(&mut self) -> &mut File {
        match &mut self.0 {
            Target::Staged(file, _) => file.as_file_mut(),
            Target::Direct(file) => file,
        }
    }

    /// Gives the file its name, in place of an earlier one only if `replace`.
    pub fn finish(self, replace: bool) -> io::Result<()> {
        let Target::Staged(file, path) = self.0 else { return Ok(()) };
        let persisted = if replace { file.persist(&path) } else { file.persist_noclobber(&path) };
        persisted.map(drop).map_err(|failure| named(&path, failure.error))
    }
}
