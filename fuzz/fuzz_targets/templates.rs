#![no_main]

use ytt_cmp_engine::ytt::{STACK_BYTES, fuzzing};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, || fuzzing::templates(bytes)).unwrap();
    });
});
