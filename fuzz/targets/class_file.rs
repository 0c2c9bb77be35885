#![no_main]

use loaderwatch_fuzz::class_path::api::Api;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let api = Api::parse(bytes);
    assert_eq!(api.difference(&api), None);
    assert!(api.members.is_empty() || api.difference(&Api::default()).is_some());
});
