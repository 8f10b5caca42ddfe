//! What a disk holds, and what it has only been told. A folder of real files stands for the cache.
//!
//! Until a sync, each sector of each write, each change of length and each change to a folder may
//! be kept or dropped, whatever becomes of the others.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsString,
    fs::{self, File},
    os::unix::fs::{DirEntryExt, FileExt, MetadataExt},
    path::{Path, PathBuf},
};

use fastrand::Rng;

/// Far smaller than a real one, so that small commits tear too.
const SECTOR_BYTES: usize = 64;

type Inode = u64;
type Listing = BTreeMap<OsString, Inode>;

/// The files that a power cut leaves. A folder has no bytes, and comes before what is in it.
pub type Image = Vec<(PathBuf, Option<Vec<u8>>)>;

#[derive(Clone)]
enum Change {
    Sector(usize, Vec<u8>),
    Length(usize),
    /// Names that come and go together, as in a rename.
    Names(Vec<(OsString, Option<Inode>)>),
}

#[derive(Clone, Default)]
struct State {
    bytes: Vec<u8>,
    length: usize,
    names: Listing,
}

impl State {
    fn apply(&mut self, change: &Change) {
        match change {
            Change::Sector(start, bytes) => {
                self.bytes.resize(self.bytes.len().max(start + bytes.len()), 0);
                self.bytes[*start..][..bytes.len()].copy_from_slice(bytes);
            }
            Change::Length(length) => self.length = *length,
            Change::Names(names) => {
                for (name, inode) in names {
                    match inode {
                        Some(inode) => self.names.insert(name.clone(), *inode),
                        None => self.names.remove(name),
                    };
                }
            }
        }
    }
}

struct Node {
    /// Reads the cache, and keeps the inode's number from being used again.
    handle: File,
    /// A folder's names as the cache has them.
    listing: Option<Listing>,
    durable: State,
    unsynced: Vec<Change>,
}

pub struct Disk {
    root: Inode,
    device: u64,
    nodes: HashMap<Inode, Node>,
    /// Files that are written through a memory map, which no call shows.
    mapped: Vec<Inode>,
}

impl Disk {
    /// A disk that durably holds all that is in `folder`.
    pub fn holding(folder: &Path) -> Self {
        let metadata = fs::metadata(folder).unwrap();
        let mut disk = Self {
            root: metadata.ino(),
            device: metadata.dev(),
            nodes: HashMap::new(),
            mapped: Vec::new(),
        };
        disk.add(folder);
        for inode in Vec::from_iter(disk.nodes.keys().copied()) {
            disk.sync(inode);
        }
        disk
    }

    /// The inode at `path`, if it is on this disk.
    pub fn find(&self, path: &Path) -> Option<Inode> {
        let metadata = fs::metadata(path).ok().filter(|metadata| metadata.dev() == self.device)?;
        Some(metadata.ino()).filter(|inode| self.nodes.contains_key(inode))
    }

    fn add(&mut self, path: &Path) {
        let handle = File::open(path).unwrap();
        let metadata = handle.metadata().unwrap();
        let (inode, listing) = (metadata.ino(), metadata.is_dir().then(Listing::new));
        self.nodes.insert(
            inode,
            Node { handle, listing, durable: State::default(), unsynced: Vec::new() },
        );
        self.mapped.extend(path.ends_with("head").then_some(inode));
        if metadata.is_dir() {
            self.relist(inode, path)
        } else {
            self.written(inode, 0, metadata.len() as usize)
        }
    }

    /// Notes how the folder at `path` has changed.
    pub fn relist(&mut self, folder: Inode, path: &Path) {
        let entries = fs::read_dir(path).unwrap().flatten();
        let now: Listing = entries.map(|entry| (entry.file_name(), entry.ino())).collect();
        for (name, inode) in &now {
            if !self.nodes.contains_key(inode) {
                self.add(&path.join(name));
            }
        }
        let node = self.nodes.get_mut(&folder).unwrap();
        let before = node.listing.replace(now.clone()).unwrap();
        let changed =
            before.keys().chain(now.keys()).filter(|name| before.get(*name) != now.get(*name));
        node.unsynced.push(Change::Names(
            changed.map(|name| (name.clone(), now.get(name).copied())).collect(),
        ));
    }

    /// Notes the sectors that a write has touched, each as a whole.
    pub fn written(&mut self, file: Inode, offset: usize, count: usize) {
        let node = self.nodes.get_mut(&file).unwrap();
        let length = node.handle.metadata().unwrap().len() as usize;
        let (start, end) =
            (offset - offset % SECTOR_BYTES, (offset + count).next_multiple_of(SECTOR_BYTES));
        let mut bytes = vec![0; end.min(length).saturating_sub(start)];
        node.handle.read_exact_at(&mut bytes, start as u64).unwrap();
        let sectors = (start..).step_by(SECTOR_BYTES).zip(bytes.chunks(SECTOR_BYTES));
        node.unsynced.extend(sectors.map(|(start, bytes)| Change::Sector(start, bytes.into())));
        node.unsynced.push(Change::Length(length));
    }

    pub fn note_mapped_files(&mut self) {
        for file in self.mapped.clone() {
            self.written(file, 0, 1);
        }
    }

    pub fn sync(&mut self, inode: Inode) {
        let node = self.nodes.get_mut(&inode).unwrap();
        node.unsynced.drain(..).for_each(|change| node.durable.apply(&change));
    }

    /// As Linux does when a sync fails: the sectors stay in the cache, and no later sync writes them.
    pub fn give_up_on(&mut self, inode: Inode) {
        self.nodes
            .get_mut(&inode)
            .unwrap()
            .unsynced
            .retain(|change| !matches!(change, Change::Sector(..)));
    }

    /// One of the ways in which a power cut could leave it now.
    pub fn image(&self, rng: &mut Rng) -> Image {
        let (mut image, mut waiting) = (Image::new(), vec![(PathBuf::new(), self.root)]);
        let names_kept = [0.0, 0.5, 0.8, 1.0][rng.usize(..4)];
        while let Some((path, inode)) = waiting.pop() {
            let node = &self.nodes[&inode];
            let kept = if node.listing.is_some() {
                names_kept
            } else {
                [0.0, 0.5, 0.95, 1.0][rng.usize(..4)]
            };
            let mut state = node.durable.clone();
            // A disk often gets part of the way through, in order.
            let reached = if rng.bool() { rng.usize(..=node.unsynced.len()) } else { usize::MAX };
            node.unsynced
                .iter()
                .take(reached)
                .filter(|_| rng.f64() < kept)
                .for_each(|change| state.apply(change));
            state.bytes.resize(state.length, 0);
            waiting.extend(state.names.iter().map(|(name, inode)| (path.join(name), *inode)));
            image.push((path, node.listing.is_none().then_some(state.bytes)));
        }
        image
    }
}

/// Makes `folder` hold just `image`.
pub fn unpack(image: &Image, folder: &Path) {
    fs::remove_dir_all(folder).ok();
    for (path, bytes) in image {
        match bytes {
            Some(bytes) => fs::write(folder.join(path), bytes),
            None => fs::create_dir(folder.join(path)),
        }
        .unwrap();
    }
}
