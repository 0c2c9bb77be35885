//! Findings, in full and in summary.

use anstyle::Style;
use loaderwatch_protocol::facts::PartState;

use super::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW, width};
use crate::names;
use crate::report::{Finding, JvmReport, Report, Severity, Verdict, word};

const LABEL_WIDTH: usize = 12;

pub fn findings(report: &Report) -> Page {
    let mut page = Page::default();
    for jvm in &report.jvms {
        page.heading(jvm);
        jvm.findings.iter().for_each(|each| finding(page.gap(), each));
        if !jvm.findings.is_empty() {
            page.gap();
        }
        examination(&mut page, jvm);
        if jvm.findings.is_empty() {
            page.line(if is_fully_watched(jvm) { GREEN } else { PLAIN }, &tally(jvm));
        } else {
            page.line(BOLD, &tally(jvm));
        }
    }
    page
}

/// The stopped loaders that make no finding, and what the search for their holders cost the JVM.
fn examination(page: &mut Page, jvm: &JvmReport) {
    let judged = || jvm.loaders.iter().filter(|loader| loader.verdict.is_some());
    let Some(search) = jvm.examination.as_ref().filter(|_| judged().next().is_some()) else { return };
    let free: Vec<_> = judged().filter(|loader| loader.verdict == Some(Verdict::AwaitingCollection)).collect();
    if let Some((latest, earlier)) = free.split_last() {
        let more = if earlier.is_empty() {
            String::new()
        } else {
            format!(", and {}", names::count(earlier.len(), "earlier loader"))
        };
        page.line(PLAIN, &format!("awaiting collection: {}{more}", latest.description));
    }
    let pause =
        search.roots_stall_ms.map(|pause| format!(", with a pause of {pause:.1} ms for stacks and JNI references"));
    let cut_short = search.cut_short.as_ref().map(|why| format!("; cut short: {why}"));
    let searched = format!("searched {} in {:.0} ms", names::count(search.objects, "object"), search.duration_ms);
    page.line(DIM, &format!("{searched}{}{}", pause.unwrap_or_default(), cut_short.unwrap_or_default()));
}

/// One finding, amid a command's own output.
pub fn announce(page: &mut Page, jvm: &str, pid: u32, announced: &Finding) {
    page.end_line().text(BOLD, "loaderwatch: ").line(PLAIN, &format!("in {jvm} (pid {pid})"));
    finding(page, announced);
    page.end_line();
}

/// A line for each JVM and each of its findings.
pub fn summary(page: &mut Page, report: &Report) {
    let is_quiet = |jvm: &&JvmReport| jvm.findings.is_empty() && is_fully_watched(jvm);
    for jvm in report.jvms.iter().filter(|jvm| !is_quiet(jvm)) {
        page.text(BOLD, "loaderwatch: ").line(PLAIN, &format!("{} (pid {}): {}", jvm.name, jvm.pid, tally(jvm)));
        page.blind_spots(jvm);
        jvm.findings.iter().for_each(|finding| headline(page.text(PLAIN, "  "), finding));
    }
    if let quiet @ 1.. = report.jvms.iter().filter(is_quiet).count() {
        page.text(BOLD, "loaderwatch: ").line(GREEN, &format!("no findings in {}", names::count(quiet, "JVM")));
    }
}

fn is_fully_watched(jvm: &JvmReport) -> bool {
    !jvm.is_impaired() && jvm.agent.mismatches.is_empty() && jvm.agent.parts.values().all(|part| *part == PartState::On)
}

pub(super) fn tally(jvm: &JvmReport) -> String {
    let counts = [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Info, "note")]
        .map(|(severity, noun)| (jvm.findings.iter().filter(|finding| finding.severity == severity).count(), noun));
    let counts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| names::count(*count, noun)).collect();
    match (counts.is_empty(), is_fully_watched(jvm)) {
        (true, true) => "no findings".into(),
        (true, false) => "no findings in what is watched".into(),
        (false, _) => counts.join(", "),
    }
}

fn style(severity: Severity) -> Style {
    match severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Info => BOLD,
    }
}

fn headline(page: &mut Page, finding: &Finding) {
    page.text(style(finding.severity), &word(finding.severity)).text(PLAIN, "  ").text(BOLD, &finding.summary);
    let ignored = finding
        .ignored
        .as_ref()
        .map(|comment| format!(" (ignored{}{comment})", if comment.is_empty() { "" } else { ": " }));
    page.text(PLAIN, if finding.resolved { " (resolved)" } else { "" }).line(PLAIN, &ignored.unwrap_or_default());
}

fn finding(page: &mut Page, finding: &Finding) {
    headline(page, finding);
    if finding.ignored.is_some() {
        return;
    }
    page.end_line();
    finding.evidence.iter().for_each(|evidence| labelled(page, &evidence.label, &evidence.lines));
    let wrapping = textwrap::Options::new(width() - LABEL_WIDTH - 2)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let fix = super::escaped(&finding.fix);
    let lines: Vec<_> = steps(&fix).into_iter().flat_map(|step| textwrap::wrap(step, &wrapping)).collect();
    labelled(page.end_line(), "fix", &lines);
    let repeats = if finding.count > 1 { format!(", seen {} times", finding.count) } else { String::new() };
    page.line(DIM, &format!("  {:LABEL_WIDTH$}{} {}{repeats}", "finding", finding.kind, finding.fingerprint));
}

/// Splits a text before "(1) ", "(2) " and so on.
fn steps(mut text: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    for number in 1.. {
        let Some(at) = text.find(&format!("({number}) ")) else { break };
        steps.extend(Some(text[..at].trim_end()).filter(|step| !step.is_empty()));
        text = &text[at..];
    }
    steps.push(text);
    steps
}

pub(super) fn labelled(page: &mut Page, label: &str, lines: &[impl AsRef<str>]) {
    for (index, line) in lines.iter().enumerate() {
        let label = if index == 0 { label } else { "" };
        page.text(DIM, &format!("  {label:LABEL_WIDTH$}")).line(PLAIN, line.as_ref());
    }
}
