#![no_main]

use loaderwatch_fuzz::{class_messages, link_messages};

const THROWN: [&str; 10] = [
    "AbstractMethodError",
    "ClassCastException",
    "ClassNotFoundException",
    "IllegalAccessError",
    "IncompatibleClassChangeError",
    "LinkageError",
    "NoClassDefFoundError",
    "NoSuchFieldError",
    "NoSuchMethodError",
    "ServiceConfigurationError",
];

libfuzzer_sys::fuzz_target!(|message: &str| {
    link_messages::parse(message);
    link_messages::missing_dependency(message, "/a/x.so");
    for subject in THROWN.iter().filter_map(|thrown| class_messages::parse(thrown, message)) {
        // An application's own words must not pass for a class's name.
        assert!(!subject.class.contains(char::is_whitespace));
    }
});
