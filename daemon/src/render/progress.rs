//! Shows on a terminal that a search is under way. Elsewhere it shows nothing.

use std::time::Duration;

use indicatif::ProgressBar;

use super::escaped;

#[derive(Default)]
pub struct Spinner(Option<ProgressBar>);

impl Spinner {
    pub fn show(&mut self, text: &str) {
        let bar = self.0.get_or_insert_with(|| {
            let style = indicatif::ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is fixed");
            let bar = ProgressBar::new_spinner().with_style(style);
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        bar.set_message(escaped(text).into_owned());
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
