#![no_main]

use loaderwatch_protocol::class_path::{Location, Pattern};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(location) = Location::from_url(text) {
        assert!(location.to_string().starts_with(&location.file));
    }
    if let Some((pattern, name)) = text.split_once(' ') {
        Pattern::new(pattern).matches(name);
    }
});
