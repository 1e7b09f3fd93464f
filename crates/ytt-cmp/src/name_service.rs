//! A static glibc still loads the modules that `/etc/nsswitch.conf` names, such as `mdns` or
//! `resolve`. Those are built for the machine's own glibc, and can crash another.
#![allow(unsafe_code, reason = "no crate wraps this function of glibc")]

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
}

/// Call it before any thread starts. glibc has these two sources built in since 2.34.
pub(crate) fn use_only_built_in_sources() {
    for (database, sources) in
        [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"group", c"files")]
    {
        // SAFETY: both are C strings, and no other thread is looking a name up.
        unsafe { __nss_configure_lookup(database.as_ptr(), sources.as_ptr()) };
    }
}
