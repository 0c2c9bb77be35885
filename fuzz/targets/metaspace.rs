#![no_main]

use loaderwatch_fuzz::jvm::Jvm;
use loaderwatch_fuzz::memory::{LoaderSizes, read_metaspace};
use loaderwatch_protocol::facts::Loader;
use loaderwatch_protocol::leaks::Metaspace;

libfuzzer_sys::fuzz_target!(|output: &str| {
    let metaspace = read_metaspace(Jvm(output)).map_or(Metaspace { used: 1 << 20, limit: None }, |it| it.metaspace);
    let loader = Loader { class: "a.Loader".into(), defined: 100, ..Loader::default() };
    LoaderSizes::read(Jvm(output), metaspace).unwrap().of(&loader);
});
