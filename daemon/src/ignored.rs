//! The findings that someone has accepted: a file with a fingerprint and a comment on each line.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::diagnose::FINGERPRINT_LENGTH;

/// The comment for each fingerprint.
pub type Ignored = HashMap<String, String>;

pub fn read(file: Option<&Path>) -> Result<Ignored> {
    let Some(file) = file else { return Ok(Ignored::new()) };
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    parse(&encoding_rs::UTF_8.decode(&bytes).0).with_context(|| file.display().to_string())
}

fn parse(text: &str) -> Result<Ignored> {
    let lines = text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')).map(str::trim).zip(1..);
    let entry = |(line, number): (&str, usize)| {
        let (fingerprint, comment) =
            line.split_at(line.find(|c: char| c.is_whitespace() || c == '#').unwrap_or(line.len()));
        ensure!(
            fingerprint.len() == FINGERPRINT_LENGTH && fingerprint.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "line {number} starts with {fingerprint:?}, and not with a fingerprint: the {FINGERPRINT_LENGTH} hex digits at the end of a finding"
        );
        Ok((fingerprint.to_lowercase(), comment.trim().trim_start_matches('#').trim().to_owned()))
    };
    lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_lines_as_people_write_them_and_names_a_wrong_one() {
        let ignored = parse("# accepted\r\n\r\n 0123456789AB  # 우리 패치\r\nba9876543210\n").unwrap();
        assert_eq!((&*ignored["0123456789ab"], &*ignored["ba9876543210"]), ("우리 패치", ""));
        assert!(parse("\nclass_shadowed 0123456789ab").unwrap_err().to_string().starts_with("line 2"));
    }
}
