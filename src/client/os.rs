//! What only libc can do.
#![allow(unsafe_code)]

/// Kills the process group that the child `leader` was started in.
pub fn kill_group(leader: u32) {
    if let Ok(group @ 2..) = libc::pid_t::try_from(leader) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::killpg(group, libc::SIGKILL) };
    }
}
