//! What an examination means for one stopped loader.

use loaderwatch_protocol::facts::{Loader, LoaderId};
use loaderwatch_protocol::leaks::{COLLECTIONS_FOR_PROOF, Holder, Reprieve, Suspect};

use crate::model::Jvm;
use crate::report::Verdict;

pub struct Judged<'j> {
    pub loader: &'j Loader,
    pub suspect: &'j Suspect,
    pub verdict: Verdict,
    /// Those that the verdict rests on.
    pub holders: Vec<&'j Holder>,
}

pub fn all(jvm: &Jvm) -> impl Iterator<Item = Judged<'_>> {
    jvm.facts.suspects.keys().filter_map(|id| judge(jvm, *id))
}

/// `None` for a loader that has not been examined, or is gone.
pub fn judge(jvm: &Jvm, id: LoaderId) -> Option<Judged<'_>> {
    let (suspect, loader) = (jvm.facts.suspects.get(&id)?, jvm.facts.loaders.get(&id)?);
    let stopped_at = loader.ended_at().filter(|_| loader.collected_at.is_none())?;
    let (soft, strong): (Vec<_>, Vec<_>) = suspect.holders.iter().partition(|holder| holder.is_soft);
    let (verdict, holders) = match () {
        () if suspect.lasting_holders(stopped_at).next().is_some() => (Verdict::Leaked, strong),
        () if !strong.is_empty() => (Verdict::HeldForNow, strong),
        () if suspect.cut_short.is_some() => (Verdict::Undetermined, soft),
        () if !soft.is_empty() => (Verdict::SoftlyHeld, soft),
        () if suspect.survived >= COLLECTIONS_FOR_PROOF => (Verdict::Leaked, soft),
        () if suspect.no_canary.is_some() => (Verdict::Undetermined, soft),
        () => (Verdict::AwaitingCollection, soft),
    };
    // It may be in use on purpose, so only a hold is worth a word, and that is no proof of a leak.
    let verdict = match verdict {
        _ if loader.stopped_at.is_some() => verdict,
        Verdict::Leaked => Verdict::PilingUp,
        _ => return None,
    };
    Some(Judged { loader, suspect, verdict, holders })
}

impl Judged<'_> {
    pub fn reprieve(&self, holder: &Holder) -> Option<Reprieve> {
        self.suspect.reprieve(holder, self.loader.ended_at()?).filter(|_| !holder.is_soft)
    }

    /// Why nothing more is known.
    pub fn doubt(&self) -> Option<String> {
        let cut_short = self.suspect.cut_short.as_ref().map(|why| format!("the search was cut short: {why}"));
        cut_short.or_else(|| self.suspect.no_canary.as_ref().map(|why| format!("no canary could be made: {why}")))
    }
}
