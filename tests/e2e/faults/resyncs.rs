//! However an agent's connections break, the daemon ends with the report that one clean connection gives.

use loaderwatch_protocol::facts::{Fact, Facts, Health, Key, Library, Loader, Party, Refusal, Role};
use loaderwatch_protocol::messages::FromAgent;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::fake_agent::{FakeAgent, frames};
use crate::support::*;

#[derive(Clone, Debug)]
enum Step {
    Put(Box<Fact>),
    Forget(Key),
    /// After this many bytes of a frame.
    Disconnect(usize),
    Connect,
    /// Connects while the daemon still has the last connection open.
    Supersede,
    /// The daemon reads, only now, a connection that the agent gave up on long ago.
    Straggler,
}

fn deployment(id: u64, version: u64) -> Loader {
    let (name, role, generation) = (Some("/shop".to_owned()), Role::Deployment, id as u32);
    let stopped_at = (version > 1).then_some(version);
    Loader { id, role, generation, app: name.clone(), name, stopped_at, defined: version, ..Loader::default() }
}

fn fact(kind: u8, id: u64, version: u64) -> Fact {
    let library = Library { id, path: format!("/lib{id}.so"), loader: version + 1, ..Library::default() };
    let party = |id| Party { loader: deployment(id, version), ancestors: Vec::new() };
    match kind {
        0 => Fact::Health(Health { events_dropped: version, ..Health::default() }),
        1 => Fact::Library(library),
        2 => Fact::Refusal(Refusal {
            id,
            path: library.path.clone(),
            requester: party(id),
            owner: Some((party(library.loader), library)),
            count: version + 1,
            ..Refusal::default()
        }),
        _ => Fact::Loader(deployment(id, version)),
    }
}

fn step() -> impl Strategy<Value = Step> {
    let any_fact = || (0..5u8, 1..4u64, 0..3u64).prop_map(|(kind, id, version)| fact(kind, id, version));
    prop_oneof![
        8 => any_fact().prop_map(|fact| Step::Put(fact.into())),
        3 => any_fact().prop_map(|fact| Step::Forget(fact.key())),
        2 => (0..30usize).prop_map(Step::Disconnect),
        2 => Just(Step::Connect),
        1 => Just(Step::Supersede),
        1 => Just(Step::Straggler),
    ]
}

fn all(facts: &Facts) -> Vec<FromAgent> {
    facts.keys().filter_map(|key| facts.get(key)).map(FromAgent::Fact).collect()
}

/// Returns the last connection, and the facts as the agent has them.
fn play(daemon: &Daemon, name: &str, instance: u64, steps: Vec<Step>) -> (FakeAgent, Facts) {
    let (mut facts, mut link, mut connections) = (Facts::default(), None::<FakeAgent>, 0);
    for step in steps.into_iter().chain([Step::Connect]) {
        match step {
            Step::Put(fact) => {
                facts.put((*fact).clone());
                link.as_ref().map(|link| link.say([FromAgent::Fact(*fact)]));
            }
            Step::Forget(key) => {
                facts.forget(key);
                link.as_ref().map(|link| link.say([FromAgent::Forget(key)]));
            }
            Step::Disconnect(bytes) => {
                _ = link.take().map(|link| link.write(&frames([FromAgent::Fact(fact(3, 9, 0))])[..bytes]))
            }
            Step::Connect if link.is_some() => {}
            Step::Connect | Step::Supersede => {
                connections += 1;
                let next = FakeAgent::connect(daemon, name, instance, connections).sync(all(&facts));
                link.replace(next).map(|old| old.say([FromAgent::Fact(fact(3, 8, 0))]));
            }
            Step::Straggler if connections == 0 => {}
            Step::Straggler => {
                let straggler = FakeAgent::connect(daemon, name, instance, 0);
                straggler.say([FromAgent::Fact(fact(3, 7, 0)), FromAgent::Synced]);
                assert_eq!(straggler.hear(), None);
            }
        }
    }
    (link.unwrap(), facts)
}

#[test]
fn any_order_of_disconnects_and_resyncs_gives_the_same_report() {
    let daemon = Daemon::running();
    let config =
        ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() };
    let (instances, with_findings) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let outcome = TestRunner::new(config).run(&prop::collection::vec(step(), 0..40), |steps| {
        let instance = instances.replace(instances.get() + 2);
        let names = [format!("broken{instance}"), format!("clean{instance}")];
        let (_broken, facts) = play(&daemon, &names[0], instance, steps);
        let _clean = FakeAgent::connect(&daemon, &names[1], instance + 1, 1).sync(all(&facts));
        // In one document, because findings say how long ago things were.
        let report: Value = serde_json::from_str(&daemon.cli(&["tree", "--json"]).stdout).unwrap();
        let [broken, mut clean] = names.map(|name| the(&report["jvms"], "name", name).clone());
        clean["name"] = broken["name"].clone();
        with_findings.set(with_findings.get() + u32::from(clean["findings"] != json!([])));
        prop_assert_eq!(broken, clean);
        Ok(())
    });
    outcome.unwrap();
    assert!(with_findings.get() > 10);
}
