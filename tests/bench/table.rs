//! Markdown tables of medians and spreads.

pub fn print(title: &str, columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    println!("### {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
    for row in rows {
        assert_eq!(row.len(), columns.len());
        let cells: Vec<_> = row.iter().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).collect();
        println!("| {} |", cells.join(" | "));
    }
    println!();
}

/// Three significant digits, or all those before the point.
pub fn figure(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

/// Summarises one sample for each round, and says so if some rounds have none.
pub fn spread(rounds: impl IntoIterator<Item = impl Into<Option<f64>>>) -> String {
    let rounds: Vec<_> = rounds.into_iter().map(Into::into).collect();
    let samples = sorted(rounds.iter().flatten().copied());
    let count = samples.len();
    let text = match samples[..] {
        [] => return "-".into(),
        [only] => figure(only),
        [min, .., max] => format!("{} ({} to {})", figure(median(samples)), figure(min), figure(max)),
    };
    if count < rounds.len() { format!("{text} in {count} of {} rounds", rounds.len()) } else { text }
}

fn sorted(samples: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples
}

pub fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    let samples = sorted(samples);
    samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2])
}

/// The median, and the samples between which the true median lies 95 times in 100, whatever their distribution.
pub fn confidence(samples: impl IntoIterator<Item = f64>) -> String {
    let samples = sorted(samples);
    let count = samples.len() as f64;
    let left_out = ((count - 1.96 * count.sqrt()) / 2.0 - 0.5).max(0.0) as usize;
    spread(samples[left_out..samples.len() - left_out].iter().copied())
}
