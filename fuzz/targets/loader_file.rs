#![no_main]

use loaderwatch_protocol::servers::{self, Lore};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = loaderwatch_fuzz::file_of(bytes);
    match servers::read(file.path()) {
        Ok(table) => drop(Lore::of(&table)),
        Err(cause) => assert!(cause.contains(file.path().to_str().unwrap())),
    }
});
