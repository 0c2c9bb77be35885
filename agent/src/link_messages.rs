//! Reads the messages of `UnsatisfiedLinkError`s.

const OPENJ9_REFUSAL: &str = " (Library is already loaded in another ClassLoader)";

#[derive(Debug, PartialEq)]
pub enum Message<'m> {
    Refused {
        path: &'m str,
        still_loading: bool,
    },
    /// `System.loadLibrary` found no file for this name.
    NotOnPath(&'m str),
    /// `System.load` found no such file, or either call did not like its argument.
    NoFile(&'m str),
    Other,
}

pub fn refusal(path: &str) -> String {
    format!("Native Library {path} already loaded in another classloader")
}

pub fn parse(message: &str) -> Message<'_> {
    let between = |start: &str, end: &str| Some(message.strip_prefix(start)?.split_once(end)?.0);
    let refused =
        |end, still_loading| between("Native Library ", end).map(|path| Message::Refused { path, still_loading });
    let no_file = [
        "Can't load library: ",
        "Can't load ",
        "Expecting an absolute path of the library: ",
        "Directory separator should not appear in library name: ",
    ];
    refused(" already loaded in another classloader", false)
        .or_else(|| refused(" is being loaded in another classloader", true))
        .or_else(|| Some(Message::Refused { path: message.strip_suffix(OPENJ9_REFUSAL)?, still_loading: false }))
        .or_else(|| {
            between("no ", " in java.library.path")
                .or(between("no ", " in system library path"))
                .map(Message::NotOnPath)
        })
        .or_else(|| no_file.iter().find_map(|start| message.strip_prefix(start)).map(Message::NoFile))
        .unwrap_or(Message::Other)
}

/// The other library that glibc or musl could not find while it loaded `path`.
#[cfg(unix)]
pub fn missing_dependency<'m>(message: &'m str, path: &str) -> Option<&'m str> {
    let glibc = message
        .split_once(": cannot open shared object file: No such")
        .and_then(|(start, _)| start.rsplit(": ").next());
    let musl = || message.split_once("Error loading shared library ")?.1.split(": ").next();
    glibc.or_else(musl).filter(|missing| !path.ends_with(missing))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_jdks_messages() {
        assert_eq!(parse(&refusal("/a b/x.so")), Message::Refused { path: "/a b/x.so", still_loading: false });
        let loading = "Native Library /x.so is being loaded in another classloader";
        assert_eq!(parse(loading), Message::Refused { path: "/x.so", still_loading: true });
        let openj9 = "db2jdbc (Library is already loaded in another ClassLoader)";
        assert_eq!(parse(openj9), Message::Refused { path: "db2jdbc", still_loading: false });
        assert_eq!(parse("no x y in java.library.path: [/a, /b]"), Message::NotOnPath("x y"));
        assert_eq!(parse("Can't load library: /x.so"), Message::NoFile("/x.so"));
        assert_eq!(parse("/x.so: invalid ELF header"), Message::Other);
    }

    #[test]
    #[cfg(unix)]
    fn a_library_of_another_architecture_is_not_its_own_dependency() {
        let absent = |name| format!("/a/x.so: {name}: cannot open shared object file: No such file or directory");
        assert_eq!(missing_dependency(&absent("liby.so.1"), "/a/x.so"), Some("liby.so.1"));
        assert_eq!(missing_dependency(&absent("/a/x.so"), "/a/x.so"), None);
        let musl = "/a/x.so: Error loading shared library liby.so: No such file or directory (needed by /a/x.so)";
        assert_eq!(missing_dependency(musl, "/a/x.so"), Some("liby.so"));
    }
}
