#![no_main]

use loaderwatch_fuzz::options::Options;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Options::parse(text) {
        Ok(options) => assert!(options.name.is_none_or(|name| !name.is_empty())),
        Err(cause) => assert!(cause.contains("socket=PATH")),
    }
});
