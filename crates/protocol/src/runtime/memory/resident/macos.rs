//! Asks libproc, which is part of the C library. The libproc crate would need bindgen for these two calls.
#![allow(unsafe_code, reason = "the C library's functions")]

use std::ffi::c_int;

use libc::{RUSAGE_INFO_V0, pid_t, proc_listchildpids, proc_pid_rusage, rusage_info_v0};

use super::Status;

const MAX_CHILDREN: usize = 1024;

impl Status {
    pub fn of(pid: u32) -> Self {
        // SAFETY: the struct has only integers, and is the one that this flavour fills.
        let usage = unsafe {
            let mut usage: rusage_info_v0 = std::mem::zeroed();
            proc_pid_rusage(pid as c_int, RUSAGE_INFO_V0, (&raw mut usage).cast());
            usage
        };
        // The footprint has compressed pages too, and no mapped files.
        Self { anonymous: usage.ri_phys_footprint as usize, mapped: 0, address_space: None }
    }
}

pub fn children(pid: u32) -> Vec<u32> {
    let mut pids = [0_u32; MAX_CHILDREN];
    let bytes = size_of_val(&pids) as c_int;
    // SAFETY: the call writes at most `bytes` bytes.
    unsafe { proc_listchildpids(pid as pid_t, pids.as_mut_ptr().cast(), bytes) };
    pids.into_iter().take_while(|pid| *pid != 0).collect()
}
