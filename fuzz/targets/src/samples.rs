//! The files that seeds come from.

use std::{
    fs,
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

const LARGEST_BYTES: usize = 32 << 10;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn bytes(path: &str) -> Vec<u8> {
    fs::read(in_repository(path)).unwrap()
}

pub fn text(path: &str) -> String {
    String::from_utf8(bytes(path)).unwrap()
}

/// Other people's JSON, from beside the repository; none if that is not there.
pub fn shared(folder: &str) -> Vec<Vec<u8>> {
    let files = WalkDir::new(in_repository("../shared/data").join(folder)).sort_by_file_name();
    (files.into_iter().flatten().map(DirEntry::into_path))
        .filter(|path| path.extension().is_some_and(|end| end.to_string_lossy().contains("json")))
        .filter(|path| !path.iter().next_back().unwrap().to_string_lossy().contains("schema."))
        .map(|path| fs::read(path).unwrap())
        .filter(|bytes| bytes.len() <= LARGEST_BYTES)
        .collect()
}
