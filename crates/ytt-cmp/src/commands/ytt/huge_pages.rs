//! Transparent huge pages, for a process that renders once and exits.
//!
//! Such a process touches all of its memory for the first time, and spends up to a quarter of its
//! time in page faults. The allocator is built with huge pages off, since they double what an idle
//! sidecar holds, so they are turned on here.

/// Asks for huge pages for the allocator's next allocations. Nothing changes if the kernel refuses.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn enable() {
    const HUGE_PAGE: usize = 2 << 20;
    const LENGTH: usize = 256 << 20;
    const ZERO: libc::c_ulong = 0;
    // The allocator hands out one large mapping from its start, and this is near that start.
    let mut allocation = Box::new(0_u8);
    let start = std::ptr::from_mut(&mut *allocation).map_addr(|it| it.next_multiple_of(HUGE_PAGE));
    // SAFETY: neither call reads or writes memory, or changes what any address holds. They only
    // choose the size of pages, and `madvise` skips any part of the range that is not mapped.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, ZERO, ZERO, ZERO, ZERO);
        libc::madvise(start.cast(), LENGTH, libc::MADV_HUGEPAGE);
    }
}

#[cfg(not(target_os = "linux"))]
pub fn enable() {}
