//! The live page, in headless Chromium.

use rustix::process::Signal;

use crate::support::*;

const CHOSEN_ROW: &str = ".row[aria-selected=true]";
const CURRENT_TAB: &str = "#tabs [aria-current=true]";

fn conflicted(daemon: &Daemon, name: &str) -> Host {
    let mut host = Host::natives(Jdk(17), &[&daemon.agent(&format!("name={name}"))]);
    host.reload_conflict();
    daemon.check(host.pid());
    host
}

fn copied(browser: &Browser, button: &str) -> String {
    browser.devtools(
        "Browser.grantPermissions",
        json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}),
    );
    browser.evaluate("navigator.clipboard.writeText('')");
    browser.click(".finding button", button);
    eventually("the copy", || {
        browser.evaluate("navigator.clipboard.readText()").as_str().filter(|text| !text.is_empty()).map(Into::into)
    })
}

#[test]
fn tomcats_trouble_is_drawn_in_every_view() {
    let (daemon, mut tomcat) = (Daemon::running(), Tomcat::new(Jdk(17), &["shop", "vision"]));
    crate::tomcat_leaks::without_thread_renewal(&tomcat);
    let pid = crate::tomcat::start(&mut tomcat, &daemon.agent(""), &[]);
    for (context, page) in [("/shop", "/shop/pin"), ("/vision", "/vision/version")] {
        tomcat.get(page);
        tomcat.manage("reload", context);
        tomcat.get(page);
    }
    let browser = Browser::at(&Api::of(&daemon).link);
    browser.sees("#connection", "Live").click("#check", "Check now").sees("#notice", "Checked just now");
    let jvm = eventually("the report's findings, in its order", || {
        let jvm = daemon.report(pid);
        let summaries: Vec<_> = jvm["findings"].as_array()?.iter().map(|finding| &finding["summary"]).collect();
        (json!(browser.texts(".sentence")) == json!(summaries)).then_some(jvm)
    });

    let leak = the(&jvm["findings"], "verdict", "leaked");
    browser.sees(".hop.cut", "value of ThreadLocal com.acme.Basket.CURRENT").sees(".fix", "Call remove()");
    let hops: Vec<_> = leak["holders"][0]["chain"].as_array().unwrap().iter().map(|hop| &hop["text"]).collect();
    assert_eq!(json!(browser.texts(".finding:first-child .hop code")), json!(hops));
    browser.click(".hop a", "the stopped loader").sees(CHOSEN_ROW, "/shop, generation 1stopped, leaked");
    browser.sees("#loader", "shop.jar").sees(".row:has(.badge.native)", "/vision, generation 1stopped");
    assert_eq!(browser.texts(".row .badge.native"), ["libopencv_java490.so"]);

    browser.click("#tabs a", "Libraries").sees(".library", "/vision, generation 1").sees(".library", "Vision.java:8");
    browser.click("#tabs a", "Timeline").sees(".event", "refused to /vision, generation 2");
    for (drawn, lane) in [
        (".bar.held.error", "/shop, generation 1"),
        (".mark.native", "/vision, generation 1"),
        (".mark.error", "/vision, generation 2"),
    ] {
        assert_eq!(browser.texts(&format!(".lane:has({drawn})")), [lane]);
    }
    browser.click("#search", "").press("Basket").press(key::ENTER).sees(".class h2", "com.acme.Basket");
    browser.sees(".place", "/shop, generation 2 gets shop.jar").sees(".finding-link", "/shop leaks");
    browser.assert_clean_console();
}

#[test]
fn the_page_follows_jvms_and_keeps_the_readers_place() {
    let mut daemon = Daemon::running();
    let browser = Browser::at(&Api::of(&daemon).link);
    browser.sees("main", "No JVMs");
    let mut shop = Host::natives(Jdk(17), &[&daemon.agent("name=shop")]);
    browser.sees("h1", "shop").sees("main", "No findings");
    shop.owner("one").refused("other");
    browser.sees(".finding.error .tug", "libanswer.so").until("document.title == '1 error · shop · loaderwatch'");

    browser.press("2").sees(CURRENT_TAB, "Loaders").press("fplugin").sees(".row", "generation 2");
    let blog = Host::natives(Jdk(17), &[&daemon.agent("name=blog,off=leaks")]);
    shop.refused("third");
    browser.sees(".jvm", "blog").sees(".row", "generation 3").sees("h1", "shop").press(".jar");
    assert_eq!(browser.evaluate("document.activeElement.value"), "plugin.jar");

    browser.click(".jvm", "blog").click("#tabs a", "Findings").sees(".banner", "Not watchedloader leaks");
    browser.sees("main", "No findings in what is watched");
    drop(blog);
    browser.click(".jvm", "All").sees(".banner.error", "Killed or crashedblog");
    browser.assert_clean_console();

    daemon.kill();
    browser.sees("#trouble", "Offline").sees(".finding", "libanswer.so");
}

#[test]
fn a_frozen_jvm_does_not_pass_for_healthy() {
    let daemon = Daemon::running();
    let host = Host::natives(Jdk(17), &[&daemon.agent("")]);
    daemon.report(host.pid());
    host.process.signal(Signal::STOP);
    let browser = Browser::at(&Api::of(&daemon).link);
    browser.sees(".banner", "Out of dateits agent did not answer").sees("main", "No findings in what is watched");
}

#[test]
fn a_shared_link_has_no_token_and_outlives_a_restart() {
    let daemon = Daemon::running();
    let (api, shop, _blog) = (Api::of(&daemon), conflicted(&daemon, "shop&#=é"), conflicted(&daemon, "blog"));
    let sender = Browser::at(&api.link);
    sender.click(".jvm", "shop&#=é").sees("h1", "shop&#=é").sees(".finding:first-child .fix", "Fix");
    let (link, ticket) = (copied(&sender, "Copy link"), copied(&sender, "Copy as text"));
    let jvm = daemon.report(shop.pid());
    let first = &jvm["findings"][0];
    assert_has(ticket, &["summary", "fix", "fingerprint"].map(|field| first[field].as_str().unwrap()));
    sender.click(".finding a", "Show the loader").sees("#loader", "plugin.jar");
    let (address, row) = (sender.evaluate("location.href"), sender.texts(CHOSEN_ROW));
    let address = address.as_str().unwrap();
    assert!(!link.contains(&api.token) && !address.contains(&api.token), "{link} {address}");
    sender.evaluate("history.back()");
    sender.sees(CURRENT_TAB, "Findings");
    drop(sender);

    let receiver = Browser::at(address);
    receiver.sees("#trouble", "This page needs a token");
    assert_eq!(receiver.texts(".jvm"), [""; 0]);
    receiver.click("#token", "").press(&api.link).sees("h1", "shop&#=é").sees(CHOSEN_ROW, &row[0]);

    let pid = shop.pid();
    drop(shop);
    let restarted = conflicted(&daemon, "shop&#=é");
    // The ended JVM is still on record, so its link still means it.
    receiver.open(&link).sees("h1", "killed or crashed");
    receiver.open(&link.replace(&format!("pid={pid}"), "pid=1")).sees(".heading", &format!("pid {}", restarted.pid()));
    receiver.sees(".banner", "made for pid 1").sees(":focus[aria-expanded=true]", first["summary"].as_str().unwrap());
    receiver.open(&format!("{}/#jvm=blog&finding=0a", api.origin)).sees(".banner", "It may have resolved");
    receiver.open(&format!("{}/#jvm=wiki", api.origin)).sees(".banner", "There is no JVM \"wiki\"");

    daemon.cli(&["ui", "--reset"]);
    receiver.sees("#trouble", "This token no longer works");
}

#[test]
fn the_keyboard_reaches_everything() {
    let daemon = Daemon::running();
    let (_shop, blog) = (conflicted(&daemon, "shop"), Host::natives(Jdk(17), &[&daemon.agent("name=blog")]));
    daemon.report(blog.pid());
    let browser = Browser::at(&Api::of(&daemon).link);
    browser.sees("h1", "All JVMs").press(key::TAB).sees(":focus", "loaderwatch");
    browser.press("]").sees("h1", "shop").press("]").sees("h1", "blog").press("[").sees("h1", "shop");
    browser.press("jj").press(key::ENTER).sees(".finding:nth-child(2):has(:focus) .fix", "Fix");
    browser.press("k").press(key::ENTER).sees(".finding:first-child :focus[aria-expanded=false]", "error");

    browser.press("2").sees("#tree:focus", "bootstrap").press(key::DOWN).sees(CHOSEN_ROW, "the bootstrap loader");
    assert_eq!(browser.press(key::LEFT).texts(".row").len(), 1);
    browser.press(key::RIGHT).press(key::RIGHT).press("jj").sees(CHOSEN_ROW, "libanswer.so").sees("#loader", "stopped");
    browser.press(key::LEFT).sees(CHOSEN_ROW, "the app loader").press(key::HOME).sees(CHOSEN_ROW, "bootstrap");
    browser.until(
        "document.getElementById(document.activeElement.getAttribute('aria-activedescendant')).ariaSelected == 'true'",
    );

    browser.press("/plugin.Plugn").press(key::ENTER).sees(".suggestion", "plugin.Plugin");
    browser.press(key::ESCAPE).press("4").sees(CURRENT_TAB, "Timeline").press("fconflict").sees(".toolbar", "1 event");
    browser.press(key::ESCAPE).press("c").sees("#notice", "Checked just now");
    browser
        .press("?")
        .sees("#keys:popover-open", "Check now")
        .press(key::ESCAPE)
        .sees("#keys:not(:popover-open)", "Keys");
    browser.assert_clean_console();
}

#[test]
fn light_and_dark_follow_the_system_until_the_reader_chooses() {
    let daemon = Daemon::running();
    let api = Api::of(&daemon);
    let browser = Browser::at(&api.link);
    let prefer = |scheme| {
        browser.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        )
    };
    let is_dark =
        || browser.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/g).every(part => part < 64)");
    prefer("light");
    assert_eq!(is_dark(), false);
    prefer("dark");
    assert_eq!(is_dark(), true);
    browser.click("#theme", "").open(&api.origin).sees("#connection", "Live");
    assert_eq!(is_dark(), false);
    browser.press("t");
    assert_eq!(is_dark(), true);
}

#[test]
fn five_thousand_loaders_take_few_elements_and_each_can_be_reached() {
    let daemon = Daemon::running();
    let mut host = Host::natives(Jdk(17), &[&daemon.agent("")]);
    host.crowd(4999).owner("last");
    eventually("all loaders", || {
        (matching(&daemon.report(host.pid())["loaders"], "role", "plain").len() == 5000).then_some(())
    });
    let browser = Browser::at(&format!("{}&view=loaders", Api::of(&daemon).link));
    let is_small = "document.querySelectorAll('*').length < 1500";
    // It is on the first screen. Once the pile has been noticed, that finding's loaders come before it.
    browser.sees(".row", "generation 5000libanswer.so").press(key::END).sees(CHOSEN_ROW, "").until(is_small);
    browser.sees(".row", "generation 4999");
    browser.evaluate("document.getElementById('tree').scrollTop = 2500 * 32");
    browser.click(".row", "generation 2510").sees(CHOSEN_ROW, "generation 2510");
    browser.until(&format!("location.hash.endsWith('loader=' + document.querySelector('{CHOSEN_ROW}').dataset.key)"));
    browser.open(browser.evaluate("location.href").as_str().unwrap()).sees(CHOSEN_ROW, "generation 2510");
    browser.press("fgeneration 1234").sees(".row", "generation 1234");
    assert_eq!(browser.texts(".row").len(), 4);
    browser.click("#tabs a", "Timeline").sees(".more", "4,902 left").until(is_small);
    browser.assert_clean_console();
}

#[test]
fn hostile_names_stay_text_live_and_saved() {
    const NAME: &str = "</script><!--<img src=x onerror=alert(1)>\"'&lt{script}\u{202e}\n";
    let shown = NAME.replace('\u{202e}', "\\u{202e}").replace('\n', "\\u{a}");
    let daemon = Daemon::running();
    let folder = daemon.path(NAME);
    std::fs::create_dir_all(&folder).unwrap();
    let (jar, library) = (folder.join("<b>.jar"), folder.join("lib<b>.so"));
    write_jar(&jar, b"", &[(format!("{NAME}.class"), class_file(NAME, ""))]);
    std::fs::copy(native("libanswer.so"), &library).unwrap();
    let mut java = Jdk(17).java();
    java.arg(daemon.agent("name=<img src=x>")).arg(root().join("java-harness/web/OddNames.java"));
    let host = Host::start(java.args([NAME, &native("plugin.jar"), &text(&jar), &text(&library)]));
    daemon.check(host.pid());

    let browser = Browser::at(&Api::of(&daemon).link);
    let assert_text = |selector: &str, text: &str| {
        browser.sees(selector, text);
        assert_eq!(
            browser.evaluate("[document.querySelectorAll('img, b').length, document.scripts.length]"),
            json!([0, 2])
        );
        assert_eq!(browser.evaluate("document.getElementById('app').textContent.includes('\\u202e')"), false);
    };
    let assert_views = || {
        assert_text("h1", "<img src=x>");
        assert_text(".hop", &format!("thread \"{shown}\""));
        browser.click(".hop a", "the stopped loader");
        assert_text(CHOSEN_ROW, &shown);
        assert_text("#loader", &format!("{shown}/<b>.jar"));
        for (tab, selector) in [("Libraries", ".library"), ("Timeline", ".event")] {
            browser.click("#tabs a", tab);
            assert_text(selector, &format!("{shown}/lib<b>.so"));
        }
    };
    assert_views();
    browser.press("/*onerror*").press(key::ENTER);
    assert_text(".class h2", &shown.replace('/', "."));

    browser.click("#save", "Save");
    let is_page = |path: &std::path::PathBuf| path.extension().is_some_and(|extension| extension == "html");
    let saved = eventually("the download", || {
        browser.folder.path().read_dir().unwrap().flatten().map(|file| file.path()).find(is_page)
    });
    browser.open(&format!("file://{}", saved.display())).sees("#connection", "Saved report");
    assert_views();
    browser.assert_clean_console();
    let markup = "(() => { try { document.body.innerHTML = '<b>' } catch (refusal) { return refusal.message } })()";
    assert_has(browser.evaluate(markup), &["TrustedHTML"]);
}
