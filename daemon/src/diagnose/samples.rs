//! Made-up JVMs for the tests of diagnoses and outputs.

use loaderwatch_protocol::Millis;
use loaderwatch_protocol::facts::{Call, Fact, Frame, Library, Loader, LoaderId, PartState, Party, Refusal, Role};
use loaderwatch_protocol::leaks::{ELEMENT, Examination, Holder, Hop, Metaspace, Root, RootKind, Suspect};
use loaderwatch_protocol::messages::Hello;

use crate::model::Jvm;

pub const NOW: Millis = 1_800_000_000_000;
pub const COMMON: LoaderId = 2;
const PATH: &str = "/opt/lib/libopencv_java490.so";

pub struct Sample {
    pub jvm: Jvm,
    clock: Millis,
}

impl Sample {
    pub fn tomcat() -> Sample {
        let hello = Hello { java_version: "17".into(), temp_dir: "/tmp".into(), ..Hello::default() };
        let jvm = Jvm { name: "tomcat".into(), pid: 4242, hello, ..Jvm::default() };
        let mut sample = Sample { jvm, clock: NOW - 60_000 };
        sample.jvm.facts.health.parts =
            [("natives".into(), PartState::On), ("classpath".into(), PartState::Off)].into();
        sample.add(Loader { name: Some("bootstrap".into()), role: Role::Builtin, ..Loader::default() });
        let class_path = vec!["file:/opt/tomcat/lib/".into()];
        sample.add(Loader {
            parent: Some(1),
            class: "java.net.URLClassLoader".into(),
            class_path,
            ..Loader::default()
        });
        sample
    }

    pub fn reload_conflict() -> Sample {
        let mut tomcat = Sample::tomcat();
        let first = tomcat.deploy("/vision");
        let second = tomcat.load(first).stop(first).deploy("/vision");
        tomcat.refuse(second).pin(first);
        tomcat
    }

    pub fn tick(&mut self) -> Millis {
        self.clock += 1000;
        self.clock
    }

    fn add(&mut self, mut loader: Loader) -> LoaderId {
        let loaders = &self.jvm.facts.loaders;
        let id = loaders.len() as u64 + 1;
        loader.generation = loaders.values().filter(|other| other.lineage() == loader.lineage()).count() as u32 + 1;
        let loader = Loader { id, born_at: self.tick(), defined: 100 * id, prepared: 90 * id, ..loader };
        self.jvm.apply(Fact::Loader(loader));
        id
    }

    pub fn deploy(&mut self, name: &str) -> LoaderId {
        self.add(Loader {
            parent: Some(COMMON),
            class: "org.apache.catalina.loader.ParallelWebappClassLoader".into(),
            role: Role::Deployment,
            server: Some("tomcat".into()),
            name: Some(name.into()),
            version: name.find("##").map(|at| name[at..].into()),
            app: name.split("##").next().map(Into::into),
            ..Loader::default()
        })
    }

    pub fn stop(&mut self, loader: LoaderId) -> &mut Sample {
        self.jvm.facts.loaders.get_mut(&loader).unwrap().stopped_at = Some(self.tick());
        self
    }

    /// Has a worker's ThreadLocal hold a stopped loader.
    pub fn pin(&mut self, loader: LoaderId) -> &mut Sample {
        const MAP: &str = "java.lang.ThreadLocal$ThreadLocalMap";
        let (entry, thread) = (format!("{MAP}$Entry"), "http-nio-8080-exec-3");
        let hop = |owner: &str, field: &str, class: &str| Hop {
            owner: owner.into(),
            field: field.into(),
            class: class.into(),
            loader: 1,
            ..Hop::default()
        };
        let holder = Holder {
            root: Root { kind: RootKind::Thread, thread: Some(thread.into()), ..Root::default() },
            hops: vec![
                hop("java.lang.Thread", "threadLocals", MAP),
                hop(MAP, "table", &format!("{entry}[]")),
                Hop { name: Some("com.acme.Session.CURRENT".into()), ..hop("", ELEMENT, &entry) },
                hop(&entry, "value", "com.acme.Session"),
            ],
            loader,
            source: Some("file:/opt/tomcat/webapps/vision/WEB-INF/lib/vision.jar".into()),
            classes: vec!["com.acme.Session".into()],
            seen_at: self.tick(),
            ..Holder::default()
        };
        let metaspace = Some(Metaspace { used: 10_000_000, limit: Some(100_000_000) });
        self.jvm.apply(Fact::Suspect(Suspect { id: loader, holders: vec![holder], ..Suspect::default() }));
        self.jvm.apply(Fact::Examination(Examination {
            at: NOW,
            objects: 250_000,
            duration_ms: 80.0,
            metaspace,
            ..Examination::default()
        }));
        self
    }

    pub fn load(&mut self, loader: LoaderId) -> &mut Sample {
        let natives_from = Some("file:/opt/tomcat/webapps/vision/WEB-INF/lib/opencv.jar".into());
        let library =
            Library { id: 1, path: PATH.into(), loader, call: Some(call()), natives_from, ..Library::default() };
        let library = Library { loaded_at: self.tick(), ..library };
        self.jvm.apply(Fact::Library(library));
        self
    }

    pub fn refuse(&mut self, requester: LoaderId) -> &mut Sample {
        let at = self.tick();
        let facts = &self.jvm.facts;
        let party = |id| Party { loader: facts.loaders[&id].clone(), ancestors: vec![COMMON, 1] };
        let library = facts.libraries[&1].clone();
        self.jvm.apply(Fact::Refusal(Refusal {
            id: facts.refusals.len() as u64 + 1,
            path: PATH.into(),
            message: format!("Native Library {PATH} already loaded in another classloader"),
            requester: party(requester),
            call: call(),
            owner: Some((party(library.loader), library)),
            count: 1,
            first_at: at,
            last_at: at,
            ..Refusal::default()
        }));
        self
    }
}

fn call() -> Call {
    let (class, method, file) = ("com.acme.Vision".into(), "<clinit>".into(), Some("Vision.java".into()));
    Call {
        thread: "main".into(),
        stack: vec![Frame { class, method, file, line: Some(12), is_native: false }],
        source: None,
    }
}
