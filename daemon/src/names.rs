//! How loaders, libraries and places are named to people and in labels.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::class_path::Location;
use loaderwatch_protocol::facts::{Frame, Loader, Role};

use crate::class_path::Copy;

pub const HOW_TO_ADD_AGENT: &str = "A JVM shows once it runs with -agentpath:$(loaderwatch agent-path), followed by =socket=PATH if the daemon has --socket. `loaderwatch doctor` tells why one does not";

const CLASS_PATH_ENTRIES_SHOWN: usize = 3;

/// A loader's name or, lacking one, its class and first class-path entries.
pub fn loader(loader: &Loader) -> String {
    let class = simple_class(&loader.class);
    let of_app = loader.app.as_ref().map(|app| format!(" of {app}")).unwrap_or_default();
    match &loader.name {
        Some(name) if loader.role == Role::Deployment => name.clone(),
        Some(name) if loader.role == Role::Builtin => format!("the {name} loader"),
        Some(name) if loader.role == Role::Module || loader.noun.is_some() => {
            let version = loader.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
            format!("{} {name}{version}", loader.noun.as_deref().unwrap_or("module"))
        }
        Some(name) => format!("{class} \"{name}\"{of_app}"),
        None if loader.class_path.is_empty() => match &loader.first_class {
            Some(first) if loader.role != Role::Helper => format!("{class} that defined {first}{of_app}"),
            _ => format!("{class}{of_app}"),
        },
        None => {
            // The jars within an executable jar go by its name.
            let outer = |url: &String| {
                Location::from_url(url)
                    .filter(|place| place.inner.is_some())
                    .map_or_else(|| location(url), |place| place.file)
            };
            let mut entries: Vec<_> = loader.class_path.iter().map(outer).collect();
            entries.dedup();
            if entries.len() > CLASS_PATH_ENTRIES_SHOWN {
                entries.splice(CLASS_PATH_ENTRIES_SHOWN.., ["...".into()]);
            }
            format!("{class} [{}]{of_app}", entries.join(", "))
        }
    }
}

pub fn loader_with_generation(described: &Loader) -> String {
    match described.role {
        Role::Builtin | Role::Helper => loader(described),
        Role::Module if described.generation == 1 && described.stopped_at.is_none() => loader(described),
        Role::Deployment | Role::Module | Role::Plain => {
            format!("{}, generation {}", loader(described), described.generation)
        }
    }
}

/// What stays the same about a loader from one start or build to the next.
pub fn loader_identity(loader: &Loader) -> String {
    let first_entry = loader.class_path.first().map(|entry| without_random_parts(file_name(&location(entry))));
    match (&loader.app, &loader.name) {
        (Some(app), _) => app.clone(),
        (None, Some(name)) => without_random_parts(name),
        (None, None) => format!("{} {}", loader.class, first_entry.unwrap_or_default()),
    }
}

/// A class file's jar, and what is known about it.
pub fn copy(copy: &Copy, loader: &str) -> String {
    let version = copy.version.as_ref().map(|version| format!(" (version {version})")).unwrap_or_default();
    let release = copy.release.map(|release| format!(", under META-INF/versions/{release}")).unwrap_or_default();
    let ignored = copy.ignored.as_ref().map(|why| format!("; ignored, because {why}")).unwrap_or_default();
    let place = copy.module.as_ref().map_or(loader.into(), |module| format!("module {module}, which is not loaded"));
    format!("{}{version}{release}, in {place}{ignored}", copy.source)
}

pub fn package(class: &str) -> &str {
    class.rsplit_once('.').map_or("", |(package, _)| package)
}

pub fn simple_class(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

/// A file's URL as its path, and any other as it is.
pub fn entry(url: &str) -> String {
    Location::from_url(url).map_or(url.into(), |location| location.to_string())
}

/// The same, with a slash after a folder.
pub fn location(url: &str) -> String {
    entry(url) + if url.starts_with("file:") && url.ends_with('/') { std::path::MAIN_SEPARATOR_STR } else { "" }
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\', '!']).rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The same for every temporary copy of a library.
pub fn library_label(path: &str) -> String {
    without_random_parts(file_name(path))
}

/// Puts `*` for each part of a name that a program has drawn by chance: a UUID, a hash or a long number.
pub fn without_random_parts(name: &str) -> String {
    const UUID: &str = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    let random_length = |rest: &str| {
        let fits = |(byte, shape): (u8, u8)| if shape == b'x' { byte.is_ascii_hexdigit() } else { byte == shape };
        let hex = &rest[..rest.bytes().take_while(u8::is_ascii_hexdigit).count()];
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        match () {
            () if rest.len() >= UUID.len() && rest.bytes().zip(UUID.bytes()).all(fits) => UUID.len(),
            () if digits >= 6 && digits == hex.len() => digits,
            // Letters at the start may be the end of a word, as in jna123456.
            () if hex.len() >= 12
                && !hex.trim_start_matches(char::is_alphabetic).bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                hex.len()
            }
            () if digits >= 6 => digits,
            () => 0,
        }
    };
    let (mut stable, mut rest) = (String::new(), name);
    while let Some(first) = rest.chars().next() {
        let length = random_length(rest);
        stable.push(if length > 0 { '*' } else { first });
        rest = &rest[length.max(first.len_utf8())..];
    }
    stable
}

/// As in a Java stack trace.
pub fn frame(frame: &Frame) -> String {
    let place = match (&frame.file, frame.line) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (Some(file), None) => file.clone(),
        (None, _) => "Unknown Source".into(),
    };
    format!("{}.{}({place})", frame.class, frame.method)
}

pub fn method(frame: &Frame) -> String {
    format!("{}.{}", without_lambda_number(&frame.class), frame.method)
}

/// The JVM numbers a lambda's class anew in each run.
pub fn without_lambda_number(class: &str) -> &str {
    const MARK: &str = "$$Lambda";
    class.find(MARK).map_or(class, |at| &class[..at + MARK.len()])
}

/// The same for all threads of a pool, and for what each deployment numbers anew.
pub fn without_numbers(name: &str) -> String {
    without_random_parts(name).replace(|character: char| character.is_ascii_digit(), "")
}

/// Replaces each `{key}`. What is put in is not read again, so a JVM's text stays as it is.
pub fn fill(template: &str, value: impl Fn(&str) -> String) -> String {
    let mut parts = template.split('{');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.filter_map(|part| part.split_once('}')).fold(start, |text, (key, rest)| text + &value(key) + rest)
}

pub fn bytes(bytes: u64) -> String {
    if bytes < 1 << 20 {
        format!("{} KB", bytes.div_ceil(1 << 10))
    } else {
        format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
    }
}

pub fn ago(then: Millis, now: Millis) -> String {
    match now.saturating_sub(then) / 1000 {
        0 => "just now".into(),
        seconds @ 1..120 => format!("{seconds} s ago"),
        seconds @ 120..7200 => format!("{} min ago", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

/// `1 loader`, `2 loaders`, `2 classes`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number if noun.ends_with('s') => format!("{number} {noun}es"),
        number => format!("{number} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_drop_what_is_random_and_keep_versions() {
        for (path, label) in [
            ("/opt/lib/libopencv_java4100.so", "libopencv_java4100.so"),
            ("/tmp/jna-123/jna8071234567890123456.tmp", "jna*.tmp"),
            (
                "/tmp/sqlite-3.50.3.0-0f8fad5b-d9cb-469f-a165-70867728950e-libsqlitejdbc.so",
                "sqlite-3.50.3.0-*-libsqlitejdbc.so",
            ),
            ("/tmp/libnetty_epoll_x86_6412345678901234.so", "libnetty_epoll_x86_*.so"),
            ("/tmp/libz-9f86d081884c7d65.so", "libz-*.so"),
            ("/상점/lib사진.so.1.2", "lib사진.so.1.2"),
        ] {
            assert_eq!(library_label(path), label);
        }
    }

    #[test]
    fn a_nameless_loader_is_its_class_and_class_path() {
        let class_path = ["file:/a%20b/x.jar", "file:/c/", "http://h/d.jar", "file:/e.jar"].map(String::from).into();
        let nameless = Loader { class: "java.net.URLClassLoader".into(), class_path, ..Loader::default() };
        assert_eq!(loader(&nameless), "URLClassLoader [/a b/x.jar, /c/, http://h/d.jar, ...]");
    }
}
