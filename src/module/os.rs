//! What a run in the background needs from the operating system.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::SocketAddr;

pub struct Child(libc::pid_t);

impl Child {
    pub fn wait(self) {
        // SAFETY: the status pointer may be null.
        unsafe { libc::waitpid(self.0, std::ptr::null_mut(), 0) };
    }
}

/// Forks. The child gets `None`, a session of its own and no standard streams, so that it outlives SSH's.
///
/// No thread may have been started before.
pub fn detach() -> io::Result<Option<Child>> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: the process has one thread, so the child may do anything.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            // SAFETY: the calls take no pointer, and `null` is open.
            unsafe {
                libc::setsid();
                for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO] {
                    libc::dup2(null.as_raw_fd(), stream);
                }
            }
            Ok(None)
        }
        child => Ok(Some(Child(child))),
    }
}

pub fn terminate_self() {
    // SAFETY: the calls take no pointer.
    unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
}

/// Lets SIGTERM end the process again. The runtime leaves its handler behind.
pub fn stop_handling_sigterm() {
    // SAFETY: the default action is always valid.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_DFL) };
}

pub fn user_id() -> u32 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::geteuid() }
}

/// An abstract address needs no writable directory, and goes with its process.
#[cfg(target_os = "linux")]
pub fn socket_address(name: &str) -> io::Result<SocketAddr> {
    use std::os::linux::net::SocketAddrExt;
    SocketAddr::from_abstract_name(name)
}

#[cfg(not(target_os = "linux"))]
pub fn socket_address(name: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_pathname(std::env::temp_dir().join(name))
}
