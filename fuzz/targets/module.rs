//! Cubins and fatbins: what passes the check of extents goes on to the simulator, which trusts them as a driver does.

#![no_main]

use std::sync::LazyLock;

use cuda_driver::{Context, ErrorKind};
use libfuzzer_sys::Corpus;

static GPU: LazyLock<Context> = LazyLock::new(|| {
    cuda_sim::simulate();
    Context::new(0).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> Corpus {
    // Text has a faster target of its own.
    if str::from_utf8(bytes).is_ok() {
        return Corpus::Reject;
    }
    if let Err(error) = GPU.load_module(bytes) {
        assert!([ErrorKind::InvalidModule, ErrorKind::OutOfMemory].contains(&error.kind()), "{error}");
    }
    Corpus::Keep
});
