//! Takes the place of the C library's calls that change files. The product's own code runs unchanged
//! above them, so no write can go round the simulated disk.

#![expect(unsafe_code, reason = "these are C functions")]

use std::{
    cell::Cell,
    ffi::{CStr, OsStr, c_char, c_int, c_void},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use libc::{AT_FDCWD, c_long};

use crate::machine::{Call, MACHINE};

thread_local! {
    static IS_BENEATH: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with its own calls going straight to the system.
pub fn beneath<T>(work: impl FnOnce() -> T) -> T {
    let was = IS_BENEATH.replace(true);
    let outcome = work();
    IS_BENEATH.set(was);
    outcome
}

/// The addresses of the innermost calls.
pub fn stack<const N: usize>() -> [usize; N] {
    let mut addresses = [0; N];
    // SAFETY: it writes at most `N` pointers.
    unsafe { libc::backtrace(addresses.as_mut_ptr().cast(), N as c_int) };
    addresses
}

fn system(number: c_long, [a, b, c, d, e]: [usize; 5]) -> isize {
    // SAFETY: the arguments are those that the caller gave the C function of the same name.
    unsafe { libc::syscall(number, a, b, c, d, e) as isize }
}

/// `real` makes the call, writing at most the given number of bytes.
fn intercept(call: impl FnOnce() -> Call, real: impl Fn(usize) -> isize) -> isize {
    if IS_BENEATH.get() {
        return real(usize::MAX);
    }
    let attempt = |bytes| match real(bytes) {
        -1 => Err(std::io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO)),
        done => Ok(done),
    };
    let outcome = beneath(|| match &mut *MACHINE.lock() {
        Some(machine) => machine.handle(&call(), attempt),
        None => attempt(usize::MAX),
    });
    outcome.unwrap_or_else(|number| {
        // SAFETY: the C library gives each thread a valid place for it.
        unsafe { *libc::__errno_location() = number };
        -1
    })
}

fn handle(fd: c_int) -> PathBuf {
    format!("/proc/self/fd/{fd}").into()
}

fn path(folder: c_int, name: *const c_char) -> PathBuf {
    // SAFETY: every caller of these functions passes a C string.
    let name = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()));
    if folder == AT_FDCWD { name.into() } else { handle(folder).join(name) }
}

const HERE: usize = AT_FDCWD as usize;

#[unsafe(no_mangle)]
extern "C" fn open64(name: *const c_char, flags: c_int, mode: u32) -> c_int {
    let real = |_| system(libc::SYS_openat, [HERE, name as _, flags as _, mode as _, 0]);
    let writes = flags & libc::O_ACCMODE != libc::O_RDONLY;
    (if writes { intercept(|| Call::Open(path(AT_FDCWD, name)), real) } else { real(0) }) as _
}

#[unsafe(no_mangle)]
unsafe extern "C" fn write(fd: c_int, bytes: *const c_void, count: usize) -> isize {
    let real = |most: usize| system(libc::SYS_write, [fd as _, bytes as _, count.min(most), 0, 0]);
    let offset = || system(libc::SYS_lseek, [fd as _, 0, libc::SEEK_CUR as _, 0, 0]) as usize;
    if fd <= 2 { real(count) } else { intercept(|| Call::Write(handle(fd), offset(), count), real) }
}

#[unsafe(no_mangle)]
extern "C" fn pwrite64(fd: c_int, bytes: *const c_void, count: usize, offset: usize) -> isize {
    let real =
        |most: usize| system(libc::SYS_pwrite64, [fd as _, bytes as _, count.min(most), offset, 0]);
    intercept(|| Call::Write(handle(fd), offset, count), real)
}

#[unsafe(no_mangle)]
extern "C" fn ftruncate64(fd: c_int, length: usize) -> c_int {
    let real = |_| system(libc::SYS_ftruncate, [fd as _, length, 0, 0, 0]);
    intercept(|| Call::Write(handle(fd), length, 0), real) as _
}

/// The real disk beneath need keep nothing.
#[unsafe(no_mangle)]
extern "C" fn fsync(fd: c_int) -> c_int {
    intercept(|| Call::Sync(handle(fd)), |_| 0) as _
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(fd: c_int) -> c_int {
    fsync(fd)
}

#[unsafe(no_mangle)]
extern "C" fn mkdir(name: *const c_char, mode: u32) -> c_int {
    let real = |_| system(libc::SYS_mkdirat, [HERE, name as _, mode as _, 0, 0]);
    intercept(|| Call::Name(path(AT_FDCWD, name)), real) as _
}

#[unsafe(no_mangle)]
extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    let real = |_| system(libc::SYS_renameat2, [HERE, from as _, HERE, to as _, 0]);
    intercept(|| Call::Name(path(AT_FDCWD, to)), real) as _
}

#[unsafe(no_mangle)]
extern "C" fn unlinkat(folder: c_int, name: *const c_char, flags: c_int) -> c_int {
    let real = |_| system(libc::SYS_unlinkat, [folder as _, name as _, flags as _, 0, 0]);
    intercept(|| Call::Name(path(folder, name)), real) as _
}

#[unsafe(no_mangle)]
extern "C" fn unlink(name: *const c_char) -> c_int {
    unlinkat(AT_FDCWD, name, 0)
}
