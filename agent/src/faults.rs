//! Places where the tests inject faults. Without the `faults` feature they compile to nothing.

/// `LOADERWATCH_PANIC=SITE` panics here, and `LOADERWATCH_PANIC=SITE:FILE` does so once for each time that the file is
/// created. `LOADERWATCH_STALL=SITE:FILE` waits here while the file exists.
#[cfg(feature = "faults")]
pub fn site(name: &str) {
    let is_due = |wish: String| match wish.split_once(':') {
        Some((site, file)) => site == name && std::fs::remove_file(file).is_ok(),
        None => wish == name,
    };
    if std::env::var("LOADERWATCH_PANIC").is_ok_and(is_due) {
        panic!("injected at {name}");
    }
    if let Some((site, file)) = std::env::var("LOADERWATCH_STALL").unwrap_or_default().split_once(':') {
        while site == name && std::path::Path::new(file).exists() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}

#[cfg(not(feature = "faults"))]
pub fn site(_: &str) {}

/// `LOADERWATCH_OPENJ9=1` has the agent do without what OpenJ9 lacks.
pub fn pretends_openj9() -> bool {
    cfg!(feature = "faults") && std::env::var_os("LOADERWATCH_OPENJ9").is_some()
}
