//! The cause behind the JVM's message for a failed load.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::Path;

use loaderwatch_protocol::natives::{Dependency, Failure, FoundFile};

use super::evidence::item;
use super::machines::{self, Fit, System};
use crate::model::Jvm;
use crate::names;
use crate::platform::{LIBRARY_PATH_VARIABLE, LISTS_DEPENDENCIES};
use crate::report::Evidence;

/// How the names of its runtime libraries start.
const VISUAL_C: [&str; 6] = ["vcruntime", "msvcp", "msvcr", "vcomp", "concrt", "ucrtbase"];

pub struct Cause {
    pub id: &'static str,
    pub summary: String,
    pub fix: String,
    pub evidence: Vec<Evidence>,
}

fn cause(id: &'static str, summary: impl Into<String>, fix: impl Into<String>) -> Cause {
    Cause { id, summary: summary.into(), fix: fix.into(), evidence: Vec::new() }
}

pub fn of(jvm: &Jvm, failure: &Failure) -> Cause {
    let Some(file) = &failure.file else { return not_found(failure) };
    let known = unusable(jvm, failure, file).or_else(|| dependency(jvm, failure)).or_else(|| symbol(&failure.message));
    known.unwrap_or_else(|| match failure.message.split_once("unsupported JNI version") {
        Some(_) => cause("jni_version", "its JNI_OnLoad failed, or wants a later JVM", "JNI_OnLoad returned an error or a JNI version that this JVM lacks. Check that the library and its jar are of one version, and made for this JDK."),
        None => cause("rejected", "the system rejected the file", format!("The JVM's message above has the system's reason. `{LISTS_DEPENDENCIES}` on the file shows what it needs.")),
    })
}

fn near_match(failure: &Failure, exactly: Option<&str>) -> Option<String> {
    let paths = failure
        .folders
        .iter()
        .flat_map(|folder| folder.near_matches.iter().map(|name| Path::new(&folder.path).join(name)));
    paths
        .map(|path| path.display().to_string())
        .find(|path| exactly.is_none_or(|name| is_same_name(names::file_name(path), name)))
}

fn is_same_name(one: &str, other: &str) -> bool {
    one == other || (System::OURS == System::Windows && one.to_lowercase() == other.to_lowercase())
}

fn folder_of(path: &str) -> String {
    Path::new(path).parent().unwrap_or(Path::new(".")).display().to_string()
}

fn not_found(failure: &Failure) -> Cause {
    let name = names::file_name(&failure.wanted);
    let is_search = failure.message.starts_with("no ");
    let (exact, near) = (near_match(failure, Some(name)), near_match(failure, None));
    let where_to = if is_search {
        format!(
            "put {name} in one of these folders, or add its folder to -Djava.library.path on the command line. Setting that property while the JVM runs has no effect"
        )
    } else {
        "put the file there, or correct the path".into()
    };
    let is_spelled_out = is_search
        && (name.to_lowercase().matches(DLL_SUFFIX).count() > 1 || (name.starts_with("liblib") && near.is_some()));
    let fix = match (exact, &near) {
        _ if failure.message.starts_with("Expecting an absolute") => {
            return cause(
                "bad_name",
                "System.load takes only an absolute path",
                "Pass the absolute path, or use System.loadLibrary with the library's bare name.",
            );
        }
        _ if failure.message.starts_with("Directory separator") => {
            return cause("bad_name", "System.loadLibrary takes a name, not a path", "Use System.load for a path.");
        }
        _ if is_spelled_out => {
            format!("Pass System.loadLibrary the bare name: it makes {DLL_PREFIX}NAME{DLL_SUFFIX} of that itself.")
        }
        (Some(path), _) if is_search => {
            format!("It is in {}. Add that folder to -Djava.library.path on the command line.", folder_of(&path))
        }
        (_, Some(path)) => format!(
            "{path} is close, but the JVM wants exactly {name}. If that is another version, use the jar that belongs to it. Otherwise {where_to}."
        ),
        _ => format!("Install the library, and {where_to}."),
    };
    cause(
        "not_found",
        if is_search { "it is in none of the folders that the JVM searches" } else { "there is no such file" },
        fix,
    )
}

fn unusable(jvm: &Jvm, failure: &Failure, file: &FoundFile) -> Option<Cause> {
    if let Some(why) = &file.unreadable {
        return Some(cause(
            "unreadable",
            format!("the JVM cannot read it: {why}"),
            "Let the user that the JVM runs as read the file.",
        ));
    }
    match machines::fit(&file.header, System::OURS, &jvm.hello.machine) {
        Fit::Fits => {}
        Fit::NoLibrary => {
            let what = if file.header.is_empty() { "the file is empty" } else { "the file is not a shared library" };
            let fix = "Get the file again. A failed download, a Git LFS pointer and a build's text filtering all leave such a file.";
            return Some(cause("not_a_library", what, fix));
        }
        Fit::Misfit { built_for, jvm_is } => return Some(misfit("it", "the library", built_for, jvm_is)),
    }
    let (mount, temp) = (file.noexec_mount.as_ref()?, &jvm.hello.temp_dir);
    let fix = match Path::new(&failure.wanted).starts_with(temp) {
        true => format!(
            "The library was unpacked into java.io.tmpdir, {temp}. Point -Djava.io.tmpdir, or the library's own property for that, at a folder on a mount without noexec."
        ),
        false => format!("Move the library off {mount}, or mount that without noexec."),
    };
    let evidence = vec![item("mount", [format!("{mount}, noexec")]), item("temp folder", [temp.clone()])];
    Some(Cause { evidence, ..cause("noexec", format!("it is on {mount}, which is mounted noexec"), fix) })
}

fn misfit(subject: &str, library: &str, built_for: String, jvm_is: String) -> Cause {
    let summary = format!("{subject} is built for {built_for}, and this JVM is {jvm_is}");
    let fix =
        format!("Use the build of {library} for {}, or a JVM for {built_for}.", jvm_is.trim_start_matches("for "));
    let evidence = vec![item("built for", [built_for]), item("JVM is", [jvm_is])];
    Cause { evidence, ..cause("wrong_architecture", summary, fix) }
}

fn dependency(jvm: &Jvm, failure: &Failure) -> Option<Cause> {
    let Dependency { name, needed_by, unfit } = failure.dependency.as_ref()?;
    let through = needed_by.as_ref().map(|between| format!(" (through {between})")).unwrap_or_default();
    if let Some((path, file)) = unfit {
        let subject = format!("it needs {name}{through}, but {path}");
        return Some(match machines::fit(&file.header, System::OURS, &jvm.hello.machine) {
            Fit::Misfit { built_for, jvm_is } => misfit(&subject, name, built_for, jvm_is),
            _ => cause(
                "rejected",
                format!("{subject} cannot be read as a library"),
                "Check that file's rights, or get it again.",
            ),
        });
    }
    let lower = name.to_lowercase();
    let is_visual_c = VISUAL_C.iter().any(|start| lower.starts_with(start));
    let fix = match (near_match(failure, Some(name)), near_match(failure, None)) {
        (Some(path), _) => format!(
            "It is in {0}, but the system, which loads dependencies, does not look at java.library.path. Add {0} to {LIBRARY_PATH_VARIABLE}, or call System.load({path:?}) first.",
            folder_of(&path)
        ),
        _ if is_visual_c && lower.ends_with("d.dll") => {
            format!(
                "{name} is Visual C++'s runtime for debug builds, which only Visual Studio has. Use a release build of the library."
            )
        }
        _ if is_visual_c => "Install the Microsoft Visual C++ Redistributable that the library was built with.".into(),
        (None, Some(path)) => format!("Install {name}. {path} is close, but another version."),
        (None, None) => format!(
            "Install the package that has {name}, or add its folder to {LIBRARY_PATH_VARIABLE}. `{LISTS_DEPENDENCIES}` on the library lists all that it needs."
        ),
    };
    Some(cause("missing_dependency", format!("it needs {name}{through}, which the system cannot find"), fix))
}

fn symbol(message: &str) -> Option<Cause> {
    if let Some((before, after)) = message.split_once(": version `") {
        let (provider, version) = (before.rsplit(": ").next()?, after.split('\'').next()?);
        let fix = format!(
            "The library was built against a later {}. Upgrade that, or use a build for this system.",
            names::file_name(provider)
        );
        return Some(cause("symbol_version", format!("it needs {version}, which {provider} lacks"), fix));
    }
    let glibc = message.split_once("undefined symbol: ").map(|(_, symbol)| symbol);
    let symbol = glibc.or_else(|| message.split_once(": symbol not found")?.0.rsplit(": ").next())?;
    let fix = "One of its dependencies is another version than it was built against, or is not linked at all. `ldd -r` on the library shows which.";
    Some(cause("undefined_symbol", format!("it needs the symbol {symbol}, which no loaded library has"), fix))
}
