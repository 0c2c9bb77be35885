#![no_main]

use loaderwatch_fuzz::machines::{Fit, System, fit};

libfuzzer_sys::fuzz_target!(|header: &[u8]| {
    let is_whole_elf = header.starts_with(b"\x7fELF") && header.len() >= 20;
    for system in [System::Linux, System::Windows, System::MacOs] {
        assert!(fit(header, system, "x86_64") != Fit::NoLibrary || !is_whole_elf);
    }
});
