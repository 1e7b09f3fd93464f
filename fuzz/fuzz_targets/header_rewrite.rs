#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((cut, frames)) = bytes.split_first() {
        ytt_cmp_protocol::fuzzing::header_rewrite(frames, *cut);
        ytt_cmp_protocol::fuzzing::message_lengths(frames, *cut);
    }
});
