//! One libFuzzer program for all targets. `FUZZ_TARGET` picks one; `scripts/fuzz` runs them.

#![no_main]

mod targets;

static TARGET: std::sync::LazyLock<fn(&[u8])> =
    std::sync::LazyLock::new(|| targets::named(&std::env::var("FUZZ_TARGET").unwrap_or_default()));

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));
