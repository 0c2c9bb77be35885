//! The options that `run` and `attach` pass on to the agent.

use std::path::Path;

use anyhow::{Error, Result, ensure};
use loaderwatch_protocol::servers;

use crate::cli::Heal;
use crate::platform;
use crate::report::word;

/// A mistake in the file is told here, where the user looks, and not in a JVM's log.
pub fn from(heal: Option<Heal>, loaders: Option<&Path>) -> Result<Vec<String>> {
    let mut options = Vec::from_iter(heal.map(|mode| format!("heal={}", word(mode))));
    if let Some(file) = loaders {
        servers::read(file).map_err(Error::msg)?;
        let path = platform::path_for_jvm(std::path::absolute(file)?).display().to_string();
        ensure!(!path.contains([',', '"']), "the agent cannot take {path}, whose path has a comma or a quotation mark");
        options.push(format!("loaders={path}"));
    }
    Ok(options)
}
