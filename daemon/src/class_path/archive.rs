//! The classes in one class-path entry: a folder, a jar, or a jar or folder within a jar.

use std::io::Read;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use loaderwatch_protocol::class_path::{Answer, LONGEST_READ, Location, Query, Stamp};
use rawzip::{CompressionMethod, ReaderAt, ZipArchive, ZipFileHeaderRecord, ZipLocator};

use super::Damage;
use super::remote::{Agent, Part, RemoteFile};

/// The directory of most jars lies within this much of their end.
const TAIL: usize = 64 << 10;
/// One record of a directory, with its three fields of up to 64 KB, fits in here.
const BUFFER: usize = 256 << 10;
const LARGEST_CLASS: u64 = LONGEST_READ as u64;
/// For a jar that is compressed within another, and so must be held whole.
const LARGEST_INNER_JAR: u64 = 256 << 20;
const MOST_CLASSES: usize = 2_000_000;
const VERSIONS: &str = "META-INF/versions/";
const MANIFEST: &str = "META-INF/MANIFEST.MF";

pub struct Class {
    name: std::ops::Range<u32>,
    /// A folder's listing has none.
    pub checksum: Option<u32>,
    /// Zero outside `META-INF/versions`.
    pub release: u32,
}

#[derive(Default)]
pub struct Archive {
    pub location: Location,
    /// A folder has none.
    pub stamp: Option<Stamp>,
    pub damage: Option<Damage>,
    pub is_multi_release: bool,
    pub classes: Vec<Class>,
    names: String,
    version: OnceLock<Option<String>>,
}

/// The path below the entry's root, and the file's record.
type Visit<'v> = &'v mut dyn FnMut(&str, &ZipFileHeaderRecord, &dyn Fn() -> Result<Vec<u8>>) -> Result<()>;

impl Archive {
    /// Fails only if the agent does. A damaged entry has no classes.
    pub fn read(agent: &dyn Agent, location: &Location) -> Result<Archive> {
        let mut archive = Archive { location: location.clone(), ..Archive::default() };
        match agent.ask(Query::Open { path: location.file.clone(), tail: TAIL })? {
            Answer::Folder(files) => files.iter().for_each(|file| archive.add(file, None)),
            Answer::File { stamp, tail } => {
                archive.stamp = Some(stamp);
                let file = RemoteFile::new(agent, &location.file, stamp.bytes, tail.into_vec());
                if let Err(cause) = archive.list(&file, stamp) {
                    file.lost.take().map_or(Ok(()), Err)?;
                    (archive.damage, archive.classes) = (Some(Damage::Corrupt(cause.to_string())), Vec::new());
                }
            }
            Answer::Failed(cause) => archive.damage = Some(Damage::Corrupt(cause)),
            _ => archive.damage = Some(Damage::Gone),
        }
        archive.classes.shrink_to_fit();
        archive.names.shrink_to_fit();
        Ok(archive)
    }

    fn list(&mut self, file: &RemoteFile, stamp: Stamp) -> Result<()> {
        let inner = self.location.inner.clone();
        visit(file, stamp.bytes, inner.as_deref(), &mut |path, record, _| {
            ensure!(self.classes.len() < MOST_CLASSES, "it has more than {MOST_CLASSES} classes");
            self.add(path, Some(record.crc32()));
            Ok(())
        })?;
        if self.classes.iter().any(|class| class.release > 0) {
            visit(file, stamp.bytes, inner.as_deref(), &mut |path, _, read| {
                if path.eq_ignore_ascii_case(MANIFEST) {
                    self.is_multi_release =
                        property(&read()?, "Multi-Release:").is_some_and(|value| value.eq_ignore_ascii_case("true"));
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn add(&mut self, path: &str, checksum: Option<u32>) {
        let versioned = path
            .strip_prefix(VERSIONS)
            .and_then(|rest| rest.split_once('/'))
            .and_then(|(release, rest)| Some((release.parse().ok()?, rest)));
        let (release, path) = versioned.unwrap_or((0, path));
        // These two are no classes, and every jar may have its own.
        let is_class = |name: &&str| !name.ends_with("module-info") && !name.ends_with("package-info");
        if let Some(name) = path.strip_suffix(".class").filter(is_class) {
            let start = self.names.len() as u32;
            self.names.push_str(name);
            self.classes.push(Class { name: start..self.names.len() as u32, checksum, release });
        }
    }

    /// With slashes.
    pub fn name(&self, class: &Class) -> &str {
        &self.names[class.name.start as usize..class.name.end as usize]
    }

    pub fn path(&self, class: &Class) -> String {
        match class.release {
            0 => format!("{}.class", self.name(class)),
            release => format!("{VERSIONS}{release}/{}.class", self.name(class)),
        }
    }

    /// Hands over each of the wanted files that can be read.
    pub fn read_files(&self, agent: &dyn Agent, wanted: &dyn Fn(&str) -> bool, mut take: impl FnMut(&str, Vec<u8>)) {
        let Some(stamp) = self.stamp else {
            for path in self.classes.iter().map(|class| self.path(class)).filter(|path| wanted(path)) {
                if let Ok(Answer::Bytes(bytes)) = agent.ask(Query::Read {
                    path: format!("{}/{path}", self.location.file),
                    offset: 0,
                    length: LONGEST_READ,
                }) {
                    take(&path, bytes.into_vec());
                }
            }
            return;
        };
        let file = RemoteFile::new(agent, &self.location.file, stamp.bytes, Vec::new());
        // A file that has changed since costs a finding its detail, and gets a finding of its own.
        let _ = visit(&file, stamp.bytes, self.location.inner.as_deref(), &mut |path, _, read| {
            wanted(path).then(read).into_iter().flatten().for_each(|bytes| take(path, bytes));
            Ok(())
        });
    }

    pub fn version(&self, agent: &dyn Agent) -> Option<String> {
        let find = || {
            let (mut of_manifest, mut of_maven) = (None, Vec::new());
            let is_wanted = |path: &str| {
                path == MANIFEST || (path.starts_with("META-INF/maven/") && path.ends_with("/pom.properties"))
            };
            self.read_files(agent, &is_wanted, |path, bytes| match path {
                MANIFEST => {
                    of_manifest =
                        property(&bytes, "Implementation-Version:").or_else(|| property(&bytes, "Bundle-Version:"))
                }
                _ => of_maven.extend(property(&bytes, "version=")),
            });
            // A jar that bundles others has their descriptors too.
            of_manifest.or(of_maven.pop().filter(|_| of_maven.is_empty()))
        };
        self.version.get_or_init(find).clone()
    }
}

fn property(text: &[u8], start: &str) -> Option<String> {
    let value = |line: &str| {
        line.split_at_checked(start.len())
            .filter(|(name, _)| name.eq_ignore_ascii_case(start))
            .map(|(_, value)| value.trim().to_owned())
    };
    String::from_utf8_lossy(text).lines().find_map(value)
}

fn visit(file: &RemoteFile, size: u64, inner: Option<&str>, each: Visit) -> Result<()> {
    let outer = open(file, size)?;
    let Some(inner) = inner.filter(|inner| inner.to_lowercase().ends_with(".jar")) else {
        return walk(&outer, &inner.map(|folder| format!("{folder}/")).unwrap_or_default(), each);
    };
    let mut found = None;
    walk(&outer, "", &mut |path, record, _| {
        found = found.take().or((path == inner).then(|| (record.wayfinder(), record.compression_method())));
        Ok(())
    })?;
    let (place, method) = found.context("the outer jar does not have it")?;
    if method == CompressionMethod::STORE {
        let (start, end) = outer.get_entry(place)?.compressed_data_range();
        return walk(&open(Part(file, start..end), end - start)?, "", each);
    }
    let bytes = unpack(&outer, place, method, LARGEST_INNER_JAR)?;
    walk(&open(&bytes[..], bytes.len() as u64)?, "", each)
}

fn open<R: ReaderAt>(reader: R, size: u64) -> Result<ZipArchive<R>> {
    match ZipLocator::new().locate_in_reader(reader, &mut vec![0; TAIL], size) {
        Ok(archive) => Ok(archive),
        Err(_) if size == 0 => bail!("the file is empty"),
        Err((_, cause)) => bail!("it is not a whole zip file ({cause})"),
    }
}

fn walk<R: ReaderAt>(archive: &ZipArchive<R>, folder: &str, each: Visit) -> Result<()> {
    let mut buffer = vec![0; BUFFER];
    let mut records = archive.entries(&mut buffer);
    while let Some(record) = records.next_entry()? {
        let raw = record.file_path();
        if let Some(path) = std::str::from_utf8(raw.as_ref()).ok().and_then(|path| path.strip_prefix(folder)) {
            each(path, &record, &|| unpack(archive, record.wayfinder(), record.compression_method(), LARGEST_CLASS))?;
        }
    }
    Ok(())
}

fn unpack<R: ReaderAt>(
    archive: &ZipArchive<R>,
    place: rawzip::ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    most: u64,
) -> Result<Vec<u8>> {
    ensure!(place.uncompressed_size_hint() <= most, "an entry is larger than {} MB", most >> 20);
    let (entry, mut bytes) = (archive.get_entry(place)?, Vec::new());
    match method {
        CompressionMethod::STORE => entry.reader().take(most).read_to_end(&mut bytes)?,
        _ => flate2::read::DeflateDecoder::new(entry.reader()).take(most).read_to_end(&mut bytes)?,
    };
    Ok(bytes)
}
