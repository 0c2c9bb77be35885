//! `loaderwatch show`.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::render;
use crate::report::{Report, SCHEMA};

pub fn show(file: &Path, json: bool) -> Result<()> {
    let name = file.display();
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {name}"))?;
    // PowerShell saves output as UTF-16, and Notepad adds a byte-order mark.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    let not_a_report = || format!("{name} is not a report from `run --report` or `check --json`");
    let document: serde_json::Value = serde_json::from_str(&text).with_context(not_a_report)?;
    if let Some(schema) = document["schema"].as_u64().filter(|schema| *schema > SCHEMA.into()) {
        bail!("{name} has schema {schema}, and this loaderwatch reads up to {SCHEMA}. Upgrade it");
    }
    let report = Report::deserialize(&document).with_context(not_a_report)?;
    if json { render::print_json(&document) } else { render::findings(&report).print() }
}
