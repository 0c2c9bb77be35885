//! `show FILE --html`, opened in headless Chromium with no daemon.

use std::path::Path;

use crate::support::*;

/// The address of the page that a saved report gives.
fn page_of(report: &Path, folder: &Path) -> String {
    let shown = outcome(&mut loaderwatch(&["show", &text(report), "--html"]));
    assert_eq!((shown.status, shown.stderr.as_str()), (0, ""));
    std::fs::write(folder.join("page.html"), shown.stdout).unwrap();
    format!("file://{}/page.html", folder.display())
}

fn page_with(jvms: Value, folder: &Path) -> String {
    std::fs::write(folder.join("report.json"), json!({"schema": 1, "jvms": jvms}).to_string()).unwrap();
    page_of(&folder.join("report.json"), folder)
}

#[test]
fn a_saved_report_is_one_file_with_every_view() {
    let mut daemon = Daemon::running();
    let mut host = Host::natives(Jdk(17), &[&daemon.agent("name=</script><!--<script>")]);
    let page = page_with(json!([daemon.check(host.reload_conflict().pid())]), daemon.folder.path());
    drop(host);
    daemon.kill();

    let browser = Browser::at(&page);
    browser.sees("#connection", "Saved report").sees("h1", "</script><!--<script>").sees(".hop.cut", "LOADERS");
    assert_eq!(browser.texts("#check, #save"), [""; 0]);
    browser.press("2").sees(".row.error", "libanswer.so").press("3").sees(".library", "Plugin.java");
    browser.press("4").sees(".event", "loader stopped").sees(".lane:has(.mark.error)", "generation 2");
    browser
        .press("/plugin.Plugin")
        .press(key::ENTER)
        .sees(".banner", "Only a running JVM")
        .sees(".finding-link", "cannot load");
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length"), 0);
    browser.assert_clean_console();
}

#[test]
fn old_sparse_and_tangled_reports_are_drawn() {
    let folder = scratch();
    let browser = Browser::at(&page_of(&root().join("tests/reports/schema-1.json"), folder.path()));
    let visit_views = || {
        for (digit, view) in [("3", "libraries"), ("4", "timeline"), ("5", "classes"), ("2", "loaders")] {
            browser.press(digit).sees(&format!("#view-{view}"), "");
        }
    };
    browser.sees(".finding.error .fix", "Fix");
    visit_views();

    let cycle = [json!({"id": 1, "parent": 2, "name": "hen"}), json!({"id": 2, "parent": 1, "name": "egg"})];
    let chain = (3..20_000).map(|id| json!({"id": id, "parent": id - 1, "name": format!("link {id}")}));
    let loaders: Vec<_> = cycle.into_iter().chain(chain).collect();
    let jvm = json!({"loaders": loaders, "libraries": [{"loader": 99_999}], "findings": [{"kind": "of_the_future", "holders": [{}]}]});
    browser.open(&page_with(json!([jvm]), folder.path())).sees(".finding", "of_the_future");
    visit_views();
    browser.sees(".row", "hen").sees(".row", "egg").press(key::END).sees("#loader h2", "link 19999");
    browser.assert_clean_console();
}

#[test]
fn modules_and_helpers_are_folded_and_delegates_are_links() {
    let folder = scratch();
    let below_app = |id: u32, role: &str| json!({"id": id, "parent": 1, "role": role, "name": format!("{role} {id}")});
    let mut loaders = vec![json!({"id": 1, "role": "builtin", "name": "app"})];
    loaders.extend((100..400).map(|id| below_app(id, "module")).chain((400..405).map(|id| below_app(id, "helper"))));
    loaders.push(json!({"id": 2, "parent": 1, "role": "deployment", "name": "till.war", "app": "till", "delegates": [390, 101, 7]}));
    let jvm = json!({"loaders": loaders, "libraries": [{"path": "/lib/libaio.so", "loader": 200}]});
    let browser = Browser::at(&format!("{}#view=loaders", page_with(json!([jvm]), folder.path())));
    browser.click(".row", "till.war").sees("#loader", "asks, in this order");
    assert_eq!(browser.texts(".row .name"), ["app", "module 200", "till.war", "299 modules", "5 helpers"]);
    assert_eq!(browser.texts("#loader li"), ["module 390", "module 101", "a loader that is gone"]);
    browser
        .click("#loader a", "module 390")
        .sees(".row[aria-selected=true]", "module 390")
        .sees("#loader", "asked bytill.war");
    browser.assert_clean_console();
}

#[test]
fn a_crashed_container_is_told_from_its_successor() {
    let folder = scratch();
    let running = json!({"pid": 1, "name": "shop", "started_at": "2026-01-01T03:05:00Z"});
    let crashed = json!({
        "pid": 1, "name": "shop", "status": "lost", "ended_at": "2026-01-01T03:04:00Z",
        "findings": [{"severity": "error", "summary": "/shop leaks"}],
    });
    let browser = Browser::at(&page_with(json!([running, crashed]), folder.path()));
    browser.sees("h1", "All JVMs").sees("main", "No findings");
    browser.click(".jvm", "killed or crashed").sees(".finding", "/shop leaks").press("]").sees("main", "No findings");
}

#[test]
fn what_is_no_report_gives_no_page() {
    let refused = outcome(&mut loaderwatch(&["show", &text(&root().join("Cargo.toml")), "--html"]));
    assert_eq!((refused.status, refused.stdout.as_str()), (2, ""));
    assert_has(refused.stderr, &["is not a report"]);
}
