//! Reads a user's table. Each mistake gets its line and its cause.

use std::io::Read;
use std::path::Path;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{BUILT_IN, LoaderKind, Table};
use crate::facts::Role;
use crate::tables::{self, Mistake};

const LARGEST: u64 = 256 << 10;

pub fn read(file: &Path) -> Result<Table, String> {
    let (mut bytes, name) = (Vec::new(), file.display().to_string());
    std::fs::File::open(file)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {name}: {error}"))?;
    if bytes.len() as u64 > LARGEST {
        return Err(format!("{name} is larger than {} KB", LARGEST >> 10));
    }
    parse(&decode(&bytes).replace("\r\n", "\n").replace('\r', "\n"), &name)
}

/// As editors on Windows save it too. A library for that would be a tenth of the agent's size.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(bytes[2..].as_chunks().0.iter().copied().map(unit)))
    };
    match bytes {
        [0xFF, 0xFE, ..] => utf16(u16::from_le_bytes),
        [0xFE, 0xFF, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    }
}

fn parse(text: &str, name: &str) -> Result<Table, String> {
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let place = |offset: usize| format!("{name}, line {}", breaks.partition_point(|at| *at < offset) + 1);
    let tell = |mistake: Mistake| format!("{}: {mistake}", mistake.offset.map_or(name.into(), place));
    let document = tables::parse(text).map_err(tell)?;
    let mut table: Table = tables::read(&document).map_err(tell)?;
    table.servers.iter_mut().for_each(|server| server.id = server.id.trim().to_lowercase());
    let servers: Vec<&str> = table.servers.iter().chain(&BUILT_IN.servers).map(|server| &*server.id).collect();
    let rows = document.get_ref().get("loader").and_then(|rows| rows.get_ref().as_array()).into_iter().flatten();
    for (kind, row) in table.loaders.iter_mut().zip(rows) {
        let origin = place(row.span().start);
        kind.server.iter_mut().for_each(|id| *id = id.trim().to_lowercase());
        check(kind, &servers).map_err(|cause| format!("{origin}: {cause}"))?;
        kind.origin = Some(origin);
    }
    Ok(table)
}

fn check(kind: &LoaderKind, servers: &[&str]) -> Result<(), String> {
    let has_name = kind.name.is_some() || kind.named_after_jvm || kind.empty_name.is_some();
    match &kind.server {
        _ if kind.class.is_empty() => Err("this [[loader]] needs a `class`".into()),
        _ if kind.role == Role::Deployment && !has_name => Err("a deployment needs a `name`".into()),
        Some(server) if !servers.contains(&server.as_str()) => {
            Err(format!("no [[server]] has the id {server:?}; there are {}", servers.join(", ")))
        }
        _ => Ok(()),
    }
}

pub(super) fn class_names<'d, D: Deserializer<'d>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "it must be a class's name, or a list of them")]
    enum Names {
        One(String),
        Several(Vec<String>),
    }
    let names = match Names::deserialize(input)? {
        Names::One(name) => vec![name],
        Names::Several(names) => names,
    };
    let dotted = |name: String| {
        let name = name.trim().replace('/', ".");
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._$".contains(c));
        if is_name { Ok(name) } else { Err(D::Error::custom(format!("{name:?} is not a class's name"))) }
    };
    names.into_iter().map(dotted).collect()
}

/// On the wire an unknown role is a plain one. Here it is a mistake.
pub(super) fn role<'d, D: Deserializer<'d>>(input: D) -> Result<Role, D::Error> {
    match String::deserialize(input)?.trim().to_lowercase().as_str() {
        "deployment" => Ok(Role::Deployment),
        "module" => Ok(Role::Module),
        "helper" => Ok(Role::Helper),
        "builtin" => Ok(Role::Builtin),
        "plain" => Ok(Role::Plain),
        other => Err(D::Error::unknown_variant(other, &["deployment", "module", "helper", "builtin", "plain"])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_table_is_a_valid_users_file() {
        let table = parse(include_str!("../../servers.toml"), "servers.toml").unwrap();
        for kind in table.loaders.iter().filter(|kind| kind.role == Role::Deployment) {
            assert!(kind.server.is_some() && (kind.stopped.is_some() || kind.stopped_by_successor), "{:?}", kind.class);
        }
    }

    #[test]
    fn each_mistake_gets_its_line_and_cause() {
        for (mistake, told) in [
            ("clas = \"a.B\"", "line 3: unknown field `clas`, expected one of `class`"),
            ("role = \"plain\"", "line 2: this [[loader]] needs a `class`"),
            ("class = \"a.B\"\n\nrole = 3", "line 5: invalid type: integer"),
            ("class = a.B", "line 3: "),
            ("class = \"a.*\"", "line 3: \"a.*\" is not a class's name"),
            ("class = \"a.B\"\r\nrole = \"app\"", "line 4: unknown variant `app`"),
            ("class = \"a.B\"\nrole = \"Deployment\"", "line 2: a deployment needs a `name`"),
            ("class = \"a.B\"\nname = \"getName()\"", "line 4: getName() is a method"),
            ("class = \"a.B\"\nstopped = { path = \"closed\" }", "line 4: a condition has `path` with one of"),
            ("class = \"a.B\"\nstopped = \"closed\"", "line 4: invalid type: string \"closed\", expected a condition"),
            ("class = \"a.B\"\nserver = \"jeus\"", "line 2: no [[server]] has the id \"jeus\""),
        ] {
            let error = parse(&format!("# 플러그인\n[[loader]]\n{mistake}\n"), "own.toml").unwrap_err();
            assert!(error.starts_with(&format!("own.toml, {told}")), "{error}");
        }
    }
}
