//! Puts the files of `daemon/page` together as one document, for the daemon to serve or for a report to be saved in.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::names;
use crate::timeline::Event;

macro_rules! joined {
    ($($file:literal),*) => { concat!($(include_str!(concat!("../../page/", $file))),*) };
}

const TEMPLATE: &str = joined!("index.html");
const STYLES: &str = joined!("theme.css", "frame.css", "findings.css", "views.css");
/// Each comes after those that it imports.
const MODULES: &str = joined!(
    "words.js",
    "dom.js",
    "route.js",
    "state.js",
    "daemon.js",
    "parts.js",
    "chain.js",
    "findings.js",
    "rows.js",
    "loader.js",
    "tree.js",
    "libraries.js",
    "history.js",
    "timeline.js",
    "classes.js",
    "frame.js",
    "actions.js",
    "main.js"
);

/// The modules as one, since a saved page has nowhere to import from. Their top-level names must differ.
static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let lines = MODULES.lines().filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
});

/// Only our own script and styles run, and the browser refuses to make markup from a string.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    // A browser hashes the text as it has parsed it, without the carriage returns of a checkout on Windows.
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text.replace("\r\n", "\n")));
    format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
        hash(&SCRIPT),
        hash(STYLES)
    )
});

fn document(policy: &str, data: &str) -> String {
    names::fill(TEMPLATE, |key| match key {
        "policy" => policy.into(),
        "styles" => STYLES.into(),
        "script" => SCRIPT.clone(),
        _ => data.into(),
    })
}

pub fn live() -> String {
    document(&format!("{}; connect-src 'self'", *POLICY), "null")
}

/// For the header, which alone can forbid frames.
pub fn live_policy() -> String {
    format!("{}; connect-src 'self'; frame-ancestors 'none'", *POLICY)
}

/// Without `events`, the page draws its timeline from the times in the report.
pub fn saved(report: &impl Serialize, events: Option<&[Event]>) -> serde_json::Result<String> {
    let data =
        format!("{{\"report\":{},\"events\":{}}}", serde_json::to_string(report)?, serde_json::to_string(&events)?);
    // Only a `<` can end the element that holds the data.
    Ok(document(&POLICY, &data.replace('<', "\\u003c")))
}
