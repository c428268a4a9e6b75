//! Makes a huge allocation a finding, even if its pages are never touched. libFuzzer's own check needs a sanitizer.

use std::alloc::{GlobalAlloc, Layout, System};

use imagekit_io::limits::MAX_BLOCK_BYTES;

struct Bounded;

#[global_allocator]
static ALLOCATOR: Bounded = Bounded;

fn check(bytes: usize) {
    if bytes > MAX_BLOCK_BYTES {
        eprintln!("an allocation of {bytes} bytes\n{}", std::backtrace::Backtrace::capture());
        std::process::abort();
    }
}

// SAFETY: each call goes on to the system's allocator unchanged, or ends the process.
unsafe impl GlobalAlloc for Bounded {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        check(layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        check(layout.size());
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        check(size);
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}
