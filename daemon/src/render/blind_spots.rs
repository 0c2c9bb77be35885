//! Says what the agent cannot see, so that silence does not pass for health.

use loaderwatch_protocol::facts::PartState;

use super::{BOLD, DIM, GREEN, PLAIN, Page, YELLOW};
use crate::doctor::Observation;
use crate::report::JvmReport;

pub struct BlindSpot {
    pub label: &'static str,
    pub text: String,
    pub fix: String,
}

pub fn blind_spots(jvm: &JvmReport) -> Vec<BlindSpot> {
    let unwatched = |text, fix: &str| BlindSpot { label: "not watched", text, fix: fix.into() };
    let of_part = |(part, state): (&String, &PartState)| {
        let (why, fix) = match state {
            PartState::On => return None,
            PartState::Off => (format!("turned off with off={part}"), format!("Start the JVM without off={part}.")),
            PartState::Failed(cause) if part == crate::model::FACTS_PART => {
                (cause.clone(), "Start `loaderwatch serve` with a larger --memory.".into())
            }
            PartState::Failed(cause) => (
                format!("turned itself off: {cause}"),
                "This is a fault of loaderwatch, worth a report with the JDK's version. A restart turns the part on again.".into(),
            ),
            PartState::Unsupported(why) => (why.clone(), "Reproduce the trouble on a HotSpot JVM.".into()),
        };
        let lost = match part.as_str() {
            "classes" => "classes and loaders",
            "errors" => "linkage errors, and refused or failed library loads",
            "natives" => "native libraries and their conflicts",
            "leaks" => "loader leaks",
            "classpath" => "class paths",
            crate::model::FACTS_PART => "some loaders, libraries or errors",
            other => other,
        };
        Some(unwatched(format!("{lost} ({why})"), &fix))
    };
    let of_mismatch =
        |text: &String| unwatched(text.clone(), "Give the right path in a file for the agent's loaders= option.");
    let of_silence = |cause: &String| BlindSpot {
        label: "out of date",
        text: cause.clone(),
        fix: "Try again once the JVM runs.".into(),
    };
    let agent = &jvm.agent;
    agent
        .parts
        .iter()
        .filter_map(of_part)
        .chain(agent.mismatches.iter().map(of_mismatch))
        .chain(agent.stale.iter().map(of_silence))
        .collect()
}

impl Page {
    pub(super) fn blind_spots(&mut self, jvm: &JvmReport) -> &mut Page {
        for spot in blind_spots(jvm) {
            self.text(YELLOW, &format!("  {}", spot.label)).line(PLAIN, &format!("  {}", spot.text));
        }
        self
    }
}

pub fn observations(observations: &[Observation]) -> Page {
    let mut page = Page::default();
    for Observation { subject, pid, is_fine, text, fix } in observations {
        let (style, word) = if *is_fine { (GREEN, "ok     ") } else { (YELLOW, "not ok ") };
        let pid = pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
        page.text(style, word).text(BOLD, subject).line(PLAIN, &format!("{pid}: {text}"));
        fix.iter().for_each(|fix| _ = page.text(DIM, "       fix  ").line(PLAIN, fix));
    }
    page
}
