#![no_main]

use loaderwatch_protocol::field_path::{self, FieldPath, Step};

/// As the agent does, which must come to an end.
fn walk(mut path: &str) {
    while let Some((step, rest)) = field_path::split(path) {
        assert!(rest.len() < path.len());
        match step {
            Step::Field(name) => assert!(!name.is_empty()),
            Step::Choice(choice) => field_path::alternatives(choice).for_each(walk),
            Step::Each => {}
        }
        path = rest;
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(path) = FieldPath::try_from(text.to_owned()) {
        walk(&path);
    }
});
