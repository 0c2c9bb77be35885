//! Reports and events as text. Everything goes through [`Page`], which keeps a JVM's text from driving the terminal.

mod blind_spots;
mod findings;
mod lists;
mod progress;
mod tree;
mod which;

use std::fmt::{self, Write as _};
use std::io::{self, IsTerminal, Write};
use std::ops::Range;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;

pub use self::blind_spots::{BlindSpot, blind_spots, observations};
pub use self::findings::{announce, findings, summary};
pub use self::lists::{events, jvms, libraries};
pub use self::progress::Spinner;
pub use self::tree::tree;
pub use self::which::which;
use crate::model::Status;
use crate::report::JvmReport;

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default();

#[derive(Default)]
pub struct Page {
    plain: String,
    styled: Vec<(Range<usize>, Style)>,
}

impl Page {
    fn text(&mut self, style: Style, text: &str) -> &mut Page {
        let start = self.plain.len();
        self.plain += &escaped(text);
        self.styled.extend((style != PLAIN).then_some((start..self.plain.len(), style)));
        self
    }

    fn spaces(&mut self, count: usize) -> &mut Page {
        self.plain.extend(std::iter::repeat_n(' ', count));
        self
    }

    fn end_line(&mut self) -> &mut Page {
        self.plain.push('\n');
        self
    }

    fn line(&mut self, style: Style, text: &str) -> &mut Page {
        self.text(style, text).end_line()
    }

    /// Separates what follows from what went before, if anything did.
    fn gap(&mut self) -> &mut Page {
        if self.plain.is_empty() { self } else { self.end_line() }
    }

    fn heading(&mut self, jvm: &JvmReport) -> &mut Page {
        let status = match jvm.status {
            Status::Running => "",
            Status::Exited => ", exited",
            Status::Lost => ", killed or crashed",
        };
        self.gap().text(BOLD, &jvm.name).line(PLAIN, &format!(" (pid {}, Java {}{status})", jvm.pid, jvm.java));
        self.blind_spots(jvm)
    }

    /// The first row holds the headings.
    fn table(&mut self, rows: &[Vec<String>]) {
        let width_of = |cell: &String| textwrap::core::display_width(&escaped(cell));
        let widest = |column: usize| rows.iter().map(|row| width_of(&row[column])).max().unwrap_or(0);
        let widths: Vec<usize> = (0..rows[0].len()).map(widest).collect();
        for (index, row) in rows.iter().enumerate() {
            for (column, cell) in row.iter().enumerate() {
                let padding = if column + 1 < row.len() { widths[column] - width_of(cell) + 2 } else { 0 };
                self.text(if index == 0 { DIM } else { PLAIN }, cell).spaces(padding);
            }
            self.end_line();
        }
    }

    pub fn print(&self) -> Result<()> {
        match anstream::AutoStream::choice(&io::stdout()) {
            anstream::ColorChoice::Never => print_bytes(self.plain.as_bytes()),
            _ => Ok(anstream::stdout().write_all(self.coloured().as_bytes()).map_err(OutputError)?),
        }
    }

    pub fn eprint(&self) {
        // There is nowhere left to say that this failed.
        let _ = anstream::stderr().write_all(self.coloured().as_bytes());
    }

    fn coloured(&self) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for (range, style) in &self.styled {
            let _ = write!(text, "{}{style}{}{style:#}", &self.plain[done..range.start], &self.plain[range.clone()]);
            done = range.end;
        }
        text + &self.plain[done..]
    }

    pub fn plain(&self) -> String {
        self.plain.clone()
    }
}

/// Spells out control characters, and the marks that reverse the direction of text.
fn escaped(text: &str) -> std::borrow::Cow<'_, str> {
    let is_active = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // Without an early exit, this test takes many bytes at a time.
    let is_printable_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_printable_ascii || !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The room for prose. Output for a file or a pipe is not wrapped, so that it can be searched.
fn width() -> usize {
    if io::stdout().is_terminal() && !cfg!(test) { textwrap::termwidth().clamp(60, 120) } else { usize::MAX }
}

#[derive(Debug)]
pub struct OutputError(pub io::Error);

impl fmt::Display for OutputError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "cannot write the output: {}", self.0)
    }
}

impl std::error::Error for OutputError {}

/// One line on standard error.
pub fn note(message: &str) {
    Page::default().text(BOLD, "loaderwatch: ").line(PLAIN, message).eprint();
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    Ok(io::stdout().write_all(bytes).map_err(OutputError)?)
}

pub fn json(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_bytes(&json(value)?)
}

pub fn print_json_lines(values: &[impl Serialize]) -> Result<()> {
    let mut bytes = Vec::new();
    for value in values {
        serde_json::to_writer(&mut bytes, value)?;
        bytes.push(b'\n');
    }
    print_bytes(&bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::samples::{NOW, Sample};
    use crate::report::Report;

    fn report(sample: &Sample) -> Report {
        Report::new(vec![JvmReport::new(&sample.jvm, NOW)], NOW)
    }

    #[test]
    fn golden_texts() {
        let report = report(&Sample::reload_conflict());
        let pages = [findings(&report), jvms(&report), tree(&report, false), libraries(&report, false)];
        insta::assert_snapshot!(pages.map(|page| page.plain()).join("\n----\n"));
    }

    #[test]
    fn styles_surround_their_text_alone() {
        let mut page = Page::default();
        page.text(PLAIN, "상점").text(BOLD, "b").line(PLAIN, "c");
        assert_eq!((page.coloured(), page.plain()), ("상점\u{1b}[1mb\u{1b}[0mc\n".into(), "상점bc\n".into()));
    }

    #[test]
    fn a_jvms_text_cannot_drive_the_terminal() {
        let mut tomcat = Sample::tomcat();
        let hostile = tomcat.deploy("/a\u{1b}]0;x\u{7}\nerror\u{202e}");
        tomcat.load(hostile);
        let report = report(&tomcat);
        for page in [findings(&report), tree(&report, true), libraries(&report, true)] {
            assert!(page.plain().contains(r"/a\u{1b}]0;x\u{7}\nerror\u{202e}"), "{}", page.plain());
        }
    }
}
