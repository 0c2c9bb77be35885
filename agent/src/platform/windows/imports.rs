//! Windows does not say which dependency of a library it could not load, so we follow the imports as it would have.

use std::collections::VecDeque;
use std::env;
use std::fs::File;
use std::path::PathBuf;

use foldhash::HashSet;
use loaderwatch_protocol::natives::Dependency;
use loaderwatch_protocol::windows::written_path;
use object::read::pe::{ImageNtHeaders, PeFile};
use object::{LittleEndian, ReadCache, ReadRef, pe};
use windows_sys::Win32::System::LibraryLoader::GetDllDirectoryW;

use crate::capture::link_errors::inspect;
use crate::mapped;

const MOST_LIBRARIES: usize = 500;
const LONGEST_NAME: u64 = 260;
const OWN_MACHINE: pe::Machine =
    if cfg!(target_arch = "aarch64") { pe::IMAGE_FILE_MACHINE_ARM64 } else { pe::IMAGE_FILE_MACHINE_AMD64 };
/// The JDK's own words, in every language: for a file that is nowhere, and for a library that did load.
const NOT_FOUND: &str = "Can't find dependent libraries";
const LOADED: &str = "unsupported JNI version";
/// These stand for parts of Windows, and have no file.
const API_SETS: [&str; 2] = ["api-ms-", "ext-ms-"];
/// The runtimes of Visual C++ 2005 and 2008, which are found through a manifest and in no folder.
const SIDE_BY_SIDE: [&str; 9] =
    ["msvcr80", "msvcr90", "msvcp80", "msvcp90", "msvcm80", "msvcm90", "mfc80", "mfc90", "vcomp90"];

/// The libraries that a file needs. `None` unless it is a library for this machine.
pub fn imports(file: &File) -> Option<Vec<String>> {
    let file = &ReadCache::new(file);
    let image = PeFile::<pe::ImageNtHeaders64, _>::parse(file).ok()?;
    (image.nt_headers().file_header().machine.get(LittleEndian) == OWN_MACHINE).then_some(())?;
    // The crate's own table would read the whole section, which can have hundreds of megabytes.
    let offset = |address| Some(u64::from(image.section_table().pe_file_range_at(address)?.0));
    let table =
        image.data_directory(pe::IMAGE_DIRECTORY_ENTRY_IMPORT).and_then(|table| offset(table.address_range().0));
    let Some(mut next) = table else { return Some(Vec::new()) };
    let name = || {
        let start = offset(file.read::<pe::ImageImportDescriptor>(&mut next).ok()?.name.get(LittleEndian))?;
        file.read_bytes_at_until(start..file.len().ok()?.min(start + LONGEST_NAME), 0).ok().map(super::decode)
    };
    Some(std::iter::from_fn(name).take(MOST_LIBRARIES).collect())
}

/// The nearest dependency that is nowhere, or is there only for another machine.
pub fn broken_dependency(message: &str, _path: &str, imports: Vec<String>) -> Option<Dependency> {
    (!message.contains(LOADED)).then_some(())?;
    let mut waiting: VecDeque<_> = imports.into_iter().map(|name| (name, None)).collect();
    let (folders, mut seen) = (search_order(), HashSet::default());
    while let Some((name, needed_by)) = waiting.pop_front().filter(|_| seen.len() < MOST_LIBRARIES) {
        let lower = name.to_lowercase();
        let has_no_file = API_SETS.iter().chain(&SIDE_BY_SIDE).any(|start| lower.starts_with(start));
        if has_no_file || !seen.insert(lower) || mapped::is_mapped(&name) {
            continue;
        }
        let paths = folders.iter().map(|folder| folder.join(&name)).filter(|path| path.is_file());
        let mut files = paths.map(|path| inspect(&path.to_string_lossy())).peekable();
        let first = files.peek().map(|file| (file.path.clone(), file.found.clone()));
        // Windows passes over a file for another machine.
        match files.find_map(|file| file.imports) {
            Some(imports) => waiting.extend(imports.into_iter().map(|import| (import, Some(name.clone())))),
            None if first.is_some() || message.ends_with(NOT_FOUND) => {
                return Some(Dependency { name, needed_by, unfit: first });
            }
            None => {}
        }
    }
    None
}

/// The folder of the library itself is not among them.
fn search_order() -> Vec<PathBuf> {
    let program = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    // SAFETY: the buffer has that size.
    let added = written_path(|buffer, size| unsafe { GetDllDirectoryW(size, buffer) }).map(PathBuf::from);
    let windows = env::var_os("SystemRoot").map(PathBuf::from);
    let below = |name| windows.as_ref().map(|windows| windows.join(name));
    let working = env::current_dir().ok().filter(|_| added.is_none());
    let first = [program, added, below("System32"), below("System"), below(""), working];
    first.into_iter().flatten().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())).collect()
}
