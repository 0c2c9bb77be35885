//! Times the HTTP API and the web page, on a small JVM and on crowded ones. See docs/web.md.

use crate::machine::{print_header, timed};
use crate::options::{Options, Suite};
use crate::support::*;
use crate::table;

const CROWDS: [usize; 3] = [2, 5000, 10_000];
const REQUESTS: [(&str, &str); 5] = [
    ("GET", "revision"),
    ("GET", "report"),
    ("GET", "events"),
    ("GET", "classes?name=plugin.Plugin"),
    ("POST", "check"),
];

/// `shown` gives the time of the first frame with such an element. It is in place before the page's own script runs.
const STOPWATCH: &str = "
    window.shown = async (selector) => {
        do await new Promise(requestAnimationFrame); while (!document.querySelector(selector));
        await new Promise((painted) => setTimeout(painted));
        return performance.now();
    };
    window.timed = async (act, selector) => { const start = performance.now(); act(); return await shown(selector) - start; };
    window.press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
    window.loaded = shown('.row');";

const STEPS: [(&str, &str); 4] = [
    ("Page: open a link to the tree", "loaded"),
    ("Page: jump to the tree's end", "timed(() => press('End'), '.row[aria-selected=true]')"),
    (
        "Page: filter the tree",
        "timed(() => Object.assign(filter, {value: 'generation 2'}).dispatchEvent(new Event('input', {bubbles: true})), '.row')",
    ),
    ("Page: open the timeline", "timed(() => location.hash = 'view=timeline', '.event')"),
];

pub fn run(options: &Options) {
    print_header("The page", Suite::Page, options);
    let columns = CROWDS.map(|loaders| measure(loaders, options.rounds(Suite::Page)));
    let requests = REQUESTS.map(|(method, path)| format!("`{method} {path}`"));
    let labels =
        requests.into_iter().chain(STEPS.map(|(label, _)| label.into())).chain(["Size of the report, KB".into()]);
    let rows = labels
        .enumerate()
        .map(|(row, label)| [label].into_iter().chain(columns.iter().map(|column| column[row].clone())).collect());
    let [few, many, most] = CROWDS.map(|loaders| format!("{loaders} loaders"));
    table::print("Milliseconds", &["", &few, &many, &most], rows);
}

fn measure(loaders: usize, rounds: usize) -> Vec<String> {
    let daemon = Daemon::running();
    let (api, mut host) = (Api::of(&daemon), Host::natives(Jdk(17), &[&daemon.agent("")]));
    host.crowd(loaders - 2).owner("one").refused("other");
    assert_eq!(matching(&daemon.check(host.pid())["loaders"], "role", "plain").len(), loaders);

    let time = |(method, path)| timed(|| assert_eq!(api.call(method, path).status(), 200)).1;
    let mut cells = REQUESTS.map(|request| table::spread((0..rounds).map(|_| time(request)))).to_vec();

    let browser = Browser::at(&api.link);
    browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": STOPWATCH}));
    let round = |_| {
        browser.open(&format!("{}/#view=loaders", api.origin));
        STEPS.map(|(_, step)| browser.evaluate(step).as_f64())
    };
    let rounds: Vec<_> = (0..rounds).map(round).collect();
    cells.extend((0..STEPS.len()).map(|step| table::spread(rounds.iter().map(|round| round[step]))));
    cells.push(table::figure(api.call("GET", "report").body().len() as f64 / 1000.0));
    cells
}
