#![no_main]

use loaderwatch_fuzz::{file_of, ignored};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(ignored) = ignored::read(Some(file_of(bytes).path())) {
        assert!(ignored.keys().all(|print| u64::from_str_radix(print, 16).is_ok() && *print == print.to_lowercase()));
    }
});
