//! The two things that only libc can do.
#![allow(unsafe_code)]

/// Keeps a static binary from loading the host's NSS plugins, which are built for another libc
/// and crash it. glibc has `files` and `dns` built in. Call it before any look-up.
pub fn use_built_in_resolver_if_static() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::{c_char, c_int};

        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: both strings are static and end in NUL, and `Once` holds back every look-up
        // until the call is done. AT_BASE, the dynamic loader's address, is 0 without one.
        ONCE.call_once(|| unsafe {
            if libc::getauxval(libc::AT_BASE) == 0 {
                __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
            }
        });
    }
}

/// Kills the process group that the child `leader` was started in.
pub fn kill_group(leader: u32) {
    if let Ok(group @ 2..) = libc::pid_t::try_from(leader) {
        // SAFETY: the call takes no pointer.
        unsafe { libc::killpg(group, libc::SIGKILL) };
    }
}
