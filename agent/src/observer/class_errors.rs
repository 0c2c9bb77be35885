//! Keeps the record of linkage errors and failed lookups.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use loaderwatch_protocol::class_path::{Cause, Definition, Fault, LinkageError};
use loaderwatch_protocol::facts::{BOOTSTRAP, LoaderId};
use loaderwatch_protocol::{Millis, now};

use super::Observer;
use super::records::{LinkageErrors, Probes, fold};
use crate::capture::class_errors::ClassError;
use crate::capture::classes::ClassKey;
use crate::class_messages::{self, Subject};
use crate::jvm::{Jvm, Local, Ref};
use crate::leaks::held_errors;
use crate::leaks::memory::heap_has_room;
use crate::link_messages::{self, Message};

/// For the JVM to set an error's cause after its constructor.
pub const RIPENING: Millis = 3;
/// An error that has no message by then never will.
const MESSAGE_LIMIT: Millis = 100;
/// For the next loader in line to define the class that this one could not find.
const LOOKUP_TIME: Millis = 200;
const MOST_DEFINED_MEANWHILE: usize = 50_000;
const PROBE_FRAMES: usize = 4;
const MOST_CAUSES: usize = 6;
const MOST_DEFINITIONS: usize = 6;
const MOST_CASTS: usize = 1000;
const MOST_FRAMES: usize = 32;

impl Observer<'_> {
    pub(super) fn read_class_errors(&mut self, thorough: bool) {
        if thorough && self.unread_class_errors.last().is_some_and(|error| now() < error.at + RIPENING) {
            std::thread::sleep(std::time::Duration::from_millis(RIPENING));
        }
        for error in std::mem::take(&mut self.unread_class_errors) {
            let (age, throwable) = (now().saturating_sub(error.at), error.error.get());
            held_errors::note(self.jvm, throwable);
            let is_ready = || {
                self.jvm.field(throwable, "Throwable#detailMessage").is_some()
                    || cause_of(self.jvm, throwable).is_some()
            };
            match () {
                () if age >= RIPENING && is_ready() => drop(self.describe(error)),
                () if age < MESSAGE_LIMIT => self.unread_class_errors.push(error),
                () => {}
            }
        }
        let is_due = |lookup: &mut LinkageError| thorough || now() >= lookup.last_at + LOOKUP_TIME;
        for lookup in self.open_lookups.extract_if(.., is_due).collect::<Vec<_>>() {
            if !self.defined_meanwhile.contains(&ClassKey::of_name(&lookup.class)) {
                self.store(lookup);
            }
        }
        if !self.awaits_definitions() || self.defined_meanwhile.len() > MOST_DEFINED_MEANWHILE {
            self.defined_meanwhile = HashSet::default();
        }
    }

    /// A class that is defined right after its lookup failed was found by the next loader in line.
    pub(super) fn awaits_definitions(&self) -> bool {
        !self.open_lookups.is_empty() || !self.unread_class_errors.is_empty()
    }

    fn describe(&mut self, ClassError { error, requester, context_loader, call, at, count }: ClassError) -> Option<()> {
        let jvm = self.jvm;
        let thrown = jvm.class_name(jvm.class_of(error.get())?.get())?;
        let mut message = jvm.text_at(error.get(), "Throwable#detailMessage").unwrap_or_default();
        let (subject, causes) = if thrown == "java.lang.ExceptionInInitializerError" {
            let causes = causes_of(jvm, error.get());
            let mut frames = causes.first()?.stack.iter().chain(&call.stack);
            let class = frames.find(|frame| frame.method == "<clinit>")?.class.clone();
            message.clear();
            (Subject { fault: Fault::InitFailed, class, member: None, mistaken: None }, causes)
        } else {
            let subject = class_messages::parse(&thrown, &message)?;
            let causes =
                if subject.fault == Fault::StillUninitialised { causes_of(jvm, error.get()) } else { Vec::new() };
            (subject, causes)
        };
        // The JDK links method handles by trial and error, and native code probes for members in the same way.
        let is_trial =
            call.stack.first().is_some_and(|top| top.class.starts_with("java.lang.invoke.") || top.is_native);
        let is_within = |frames, method| call.stack.iter().take(frames).any(|frame| frame.method == method);
        let links_constant = is_within(4, "resolveOrFail") && is_within(8, "linkMethodHandleConstant");
        (subject.fault != Fault::Member || !is_trial || links_constant).then_some(())?;

        // A stopped Tomcat loader refuses every class. The error keeps its requester alive anyway, so the look is free.
        let in_application = self.party(requester, at).filter(|party| party.loader.app.is_some());
        in_application
            .into_iter()
            .flat_map(|party| [party.loader.id].into_iter().chain(party.loader.parent))
            .for_each(|id| self.look_at_loader(id, at));
        if subject.fault != Fault::NotFound {
            self.link_loader(requester);
        }
        let definers = self.loaders.definers(ClassKey::of_name(&subject.class));
        let definitions = match subject.fault {
            Fault::Split => self.known_sides(&subject, &definers, &message, self.loaders.canonical(requester))?,
            Fault::Member | Fault::InitFailed => self
                .nearest(&definers, requester)
                .and_then(|id| self.definition(id, &subject.class))
                .into_iter()
                .collect(),
            _ => Vec::new(),
        };
        let record = LinkageError {
            fault: subject.fault,
            thrown,
            message,
            class: subject.class,
            member: subject.member,
            requester: self.party(requester, at)?,
            context_loader: context_loader.map(|id| self.loaders.canonical(id)),
            call,
            definitions: definitions
                .into_iter()
                .filter_map(|definition| Some((self.party(definition.loader, at)?, definition)))
                .collect(),
            causes,
            count,
            last_at: at,
            ..LinkageError::default()
        };
        if record.fault == Fault::NotFound {
            self.open_lookups.push(record)
        } else {
            self.store(record)
        }
        Some(())
    }

    fn store(&mut self, mut error: LinkageError) {
        let at = error.last_at;
        let is_same = |one: &LinkageError, other: &LinkageError| {
            let caller = |error: &LinkageError| error.call.stack.first().map(|frame| frame.class.clone());
            (one.fault, &one.class, &one.member) == (other.fault, &other.class, &other.member)
                && (!one.class.is_empty() || caller(one) == caller(other))
                && one.requester.loader.lineage() == other.requester.loader.lineage()
        };
        // Probes have a list of their own, so that they push out no error, nor a lookup of a class that is there.
        let is_probe =
            error.fault == Fault::NotFound && self.loaders.definers(ClassKey::of_name(&error.class)).is_empty();
        if is_probe {
            error.call.stack.truncate(PROBE_FRAMES);
            let is_same = |one: &LinkageError, other: &LinkageError| {
                (one.requester.loader.id, &one.class) == (other.requester.loader.id, &other.class)
            };
            self.agent.outbox.edit(|ledger| fold(Probes, ledger, error, at, is_same, |_, _| {}));
        } else {
            self.agent.outbox.edit(|ledger| fold(LinkageErrors, ledger, error, at, is_same, |_, _| {}));
        }
    }

    /// The one among `definers` that a loader most likely got the class from.
    fn nearest(&self, definers: &[LoaderId], from: LoaderId) -> Option<LoaderId> {
        let from = self.loaders.canonical(from);
        let above =
            self.agent.outbox.edit(|ledger| ledger.facts().sources(from).into_iter().find(|id| definers.contains(id)));
        above.or(definers.first().copied())
    }

    pub(super) fn class_in(&self, loader: LoaderId, name: &str) -> Option<Local<'_>> {
        self.jvm.defined_class(self.loaders.upgrade(self.jvm, loader)?.get(), name)
    }

    fn definition(&self, loader: LoaderId, name: &str) -> Option<Definition> {
        let source = self.class_in(loader, name).and_then(|class| self.jvm.source_of(class.get()));
        (loader == BOOTSTRAP || self.loaders.is_tracked(loader)).then(|| Definition {
            name: name.into(),
            loader,
            source,
            ..Definition::default()
        })
    }

    /// Working them out touches every loader with a class of that name. Done for each repeat, it would keep those alive.
    fn known_sides(
        &mut self,
        subject: &Subject,
        definers: &[LoaderId],
        message: &str,
        requester: LoaderId,
    ) -> Option<Vec<Definition>> {
        let key = FixedState::default().hash_one((requester, message));
        if let Some(known) = self.casts.get(&key) {
            return known.clone();
        }
        if self.casts.len() >= MOST_CASTS {
            self.casts.clear();
        }
        let sides = self.sides(subject, definers, message, requester);
        // With one definer, nothing was touched, and a second may yet appear.
        self.casts.extend((definers.len() > 1).then(|| (key, sides.clone())));
        sides
    }

    /// The definitions that met, the requester's first. `None` for an ordinary failed cast.
    fn sides(
        &self,
        subject: &Subject,
        definers: &[LoaderId],
        message: &str,
        requester: LoaderId,
    ) -> Option<Vec<Definition>> {
        let mut others = definers.to_vec();
        if let Some(mistaken) = &subject.mistaken {
            (definers.len() > 1).then_some(())?;
            if *mistaken != subject.class {
                let classes = self
                    .loaders
                    .definers(ClassKey::of_name(mistaken))
                    .into_iter()
                    .take(MOST_DEFINITIONS)
                    .filter_map(|id| self.class_in(id, mistaken));
                let its_own = |class: Local| match self.jvm.is_prepared(class.get()) {
                    true => supertype(self.jvm, class, &subject.class).map(|above| self.jvm.loader_tag(above.get())),
                    // The JVM does not tell the interfaces of a class that has not been linked.
                    false => self.nearest(definers, self.jvm.loader_tag(class.get())),
                };
                let loaders = classes.filter_map(its_own);
                others = Some(loaders.map(|id| self.loaders.canonical(id)).collect::<Vec<_>>())
                    .filter(|others| !others.is_empty())?;
            }
        }
        // From JDK 11, the message has the identity hash of each loader.
        let named: Vec<_> = definers
            .iter()
            .copied()
            .filter(|id| self.loaders.identity_hash(*id).is_some_and(|hash| message.contains(&format!("@{hash:x}"))))
            .collect();
        let mut sides =
            Vec::from_iter(self.nearest(definers, requester).filter(|id| named.len() < 2 || named.contains(id)));
        let known = if named.iter().any(|id| !sides.contains(id)) {
            named
        } else if others.iter().any(|id| !sides.contains(id)) {
            others
        } else {
            definers.to_vec()
        };
        sides.extend(known.into_iter().filter(|id| !sides.contains(id)).collect::<Vec<_>>());
        Some(sides.into_iter().take(MOST_DEFINITIONS).filter_map(|id| self.definition(id, &subject.class)).collect())
    }
}

fn supertype<'a>(jvm: Jvm<'a>, class: Local<'a>, name: &str) -> Option<Local<'a>> {
    if jvm.class_name(class.get())? == name {
        return Some(class);
    }
    jvm.supertypes(class.get()).into_iter().find_map(|above| supertype(jvm, above, name))
}

fn cause_of<'a>(jvm: Jvm<'a>, throwable: Ref) -> Option<Local<'a>> {
    // Older exceptions keep their cause in a field of their own.
    let fields = [
        "Throwable#cause",
        "ExceptionInInitializerError#exception",
        "InvocationTargetException#target",
        "ClassNotFoundException#ex",
    ];
    fields.iter().find_map(|field| jvm.object_at(throwable, field).filter(|cause| !jvm.same(cause.get(), throwable)))
}

fn causes_of(jvm: Jvm, throwable: Ref) -> Vec<Cause> {
    let describe = |cause: Local| {
        let mut class = jvm.class_name(jvm.class_of(cause.get())?.get())?;
        let text = jvm.text_at(cause.get(), "Throwable#detailMessage").unwrap_or_default();
        // From JDK 17, this is the JVM's memory of the first failure: "Exception TYPE: MESSAGE [in thread ...]".
        if let Some(first) =
            text.strip_prefix("Exception ").filter(|_| class == "java.lang.ExceptionInInitializerError")
        {
            class = first.split([':', ' ']).next()?.into();
        }
        let is_jvms = match class.strip_prefix("java.lang.") {
            Some("UnsatisfiedLinkError") => link_messages::parse(&text) != Message::Other,
            Some(_) => class_messages::parse(&class, &text).is_some(),
            None => false,
        };
        // The JDK builds the frames on the heap.
        let stack = if heap_has_room(jvm) { jvm.stack_of(cause.get(), MOST_FRAMES) } else { Vec::new() };
        Some(Cause { message: is_jvms.then_some(text), stack, class })
    };
    let causes = std::iter::successors(cause_of(jvm, throwable), |cause| cause_of(jvm, cause.get()));
    causes.take(MOST_CAUSES).filter_map(describe).collect()
}
