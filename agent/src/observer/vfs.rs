//! Finds the files behind the `vfs:` URLs of JBoss deployments, in the table of mounts.

use std::ops::ControlFlow::Continue;

use loaderwatch_protocol::class_path::Location;
use loaderwatch_protocol::folders::path_of_url;

use super::Observer;
use crate::capture::classes::ClassKey;
use crate::jvm::{Local, Ref};

const CLASS: &str = "org.jboss.vfs.VFS";
const VIRTUAL_ROOT: &str = "/content/";
const DEEPEST_FOLDER: usize = 100;

pub struct Mount {
    point: String,
    file: String,
    is_archive: bool,
}

impl Observer<'_> {
    pub(super) fn mounts(&self) -> Vec<Mount> {
        let (jvm, mut mounts) = (self.jvm, Vec::new());
        let classes =
            self.loaders.definers(ClassKey::of_name(CLASS)).into_iter().filter_map(|id| self.class_in(id, CLASS));
        for table in classes.filter_map(|class| jvm.static_field(class.get(), "mounts")?.object()) {
            let _ = jvm.walk(table.get(), "[][]", &mut |mount| {
                mounts.extend(mount.object().and_then(|mount| self.mount(mount.get())));
                Continue(())
            });
        }
        mounts
    }

    fn mount(&self, mount: Ref) -> Option<Mount> {
        let jvm = self.jvm;
        let upwards = std::iter::successors(jvm.object_at(mount, "mountPoint"), |file: &Local| {
            jvm.object_at(file.get(), "parent")
        });
        let names: Vec<_> = upwards.take(DEEPEST_FOLDER).filter_map(|file| jvm.text_at(file.get(), "name")).collect();
        let point = names
            .iter()
            .rev()
            .filter(|name| !["", "/"].contains(&name.as_str()))
            .map(|name| format!("/{name}"))
            .collect();
        let archive = jvm.text_at(mount, "fileSystem.archiveFile");
        Some(Mount {
            point,
            is_archive: archive.is_some(),
            file: archive.or_else(|| jvm.text_at(mount, "fileSystem.realRoot"))?,
        })
    }
}

/// What no mount covers is on the real file system, or is being undeployed.
pub fn locate(mounts: &[Mount], url: &str) -> Option<Location> {
    let path = url.strip_prefix("vfs:")?.trim_end_matches('/');
    let covers =
        |mount: &&Mount| path.strip_prefix(&mount.point).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let Some(mount) = mounts.iter().filter(covers).max_by_key(|mount| mount.point.len()) else {
        return (!path.starts_with(VIRTUAL_ROOT)).then(|| Location { file: path_of_url(path), inner: None });
    };
    let rest = &path[mount.point.len()..];
    Some(match mount.is_archive {
        true => Location { file: mount.file.clone(), inner: rest.strip_prefix('/').map(Into::into) },
        false => {
            Location { file: path_of_url(&format!("{}{rest}", mount.file.trim_end_matches(['/', '\\']))), inner: None }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_mount_has_the_file() {
        let mount = |point: &str, file: &str, is_archive| Mount { point: point.into(), file: file.into(), is_archive };
        let mounts = [mount("/content/a.ear", "/t/a.ear", true), mount("/content/a.ear/b.war", "/t/b", false)];
        let found = |url| locate(&mounts, url).unwrap().to_string();
        assert_eq!(found("vfs:/content/a.ear/b.war/WEB-INF/classes/"), "/t/b/WEB-INF/classes");
        assert_eq!(found("vfs:/content/a.ear/b.warts"), "/t/a.ear!/b.warts");
        assert_eq!(found("vfs:/srv/c.war"), "/srv/c.war");
    }
}
