#![no_main]

use loaderwatch_fuzz::machines::built_for;

libfuzzer_sys::fuzz_target!(|header: &[u8]| {
    let is_whole_elf = header.starts_with(b"\x7fELF") && header.len() >= 20;
    assert!(built_for(header).is_some() || !is_whole_elf);
});
