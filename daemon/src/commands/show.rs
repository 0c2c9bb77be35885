//! `loaderwatch show`.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use crate::report::{Report, SCHEMA};
use crate::{render, web};

pub fn show(file: &Path, json: bool, html: bool) -> Result<()> {
    let name = file.display();
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {name}"))?;
    // PowerShell saves output as UTF-16, and Notepad adds a byte-order mark.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    let not_a_report = || format!("{name} is not a report from `run --report` or `check --json`");
    let mut document: Value = serde_json::from_str(&text).with_context(not_a_report)?;
    if let Some(schema) = document["schema"].as_u64().filter(|schema| *schema > SCHEMA.into()) {
        bail!("{name} has schema {schema}, and this loaderwatch reads up to {SCHEMA}. Upgrade it");
    }
    let report = Report::deserialize(&document).with_context(not_a_report)?;
    if json {
        render::print_json(&document)
    } else if !html {
        render::findings(&report).print()
    } else if std::io::stdout().is_terminal() {
        bail!("--html prints a web page. Send it to a file: loaderwatch show {name} --html > report.html")
    } else {
        complete(&mut document, serde_json::to_value(&report)?);
        render::print_bytes(web::page::saved(&document, None)?.as_bytes())
    }
}

/// Adds the fields that an older report lacks, and keeps those that a newer one has added.
fn complete(document: &mut Value, with_defaults: Value) {
    match (document, with_defaults) {
        (Value::Object(fields), Value::Object(defaults)) => defaults
            .into_iter()
            .for_each(|(name, default)| complete(fields.entry(name).or_insert(Value::Null), default)),
        (Value::Array(items), Value::Array(defaults)) => {
            items.iter_mut().zip(defaults).for_each(|(item, default)| complete(item, default))
        }
        (Value::String(_), Value::String(_)) => {}
        (other, default) => *other = default,
    }
}
