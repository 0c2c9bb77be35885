//! Reads the messages of linkage errors, as JDK 8 to 25 word them. A message that does not fit may be the
//! application's, and is never passed on.

use loaderwatch_protocol::class_path::Fault;

#[derive(Debug, PartialEq)]
pub struct Subject {
    pub fault: Fault,
    pub class: String,
    pub member: Option<String>,
    /// The class that was not of the type `class`, although it may extend another of that name.
    pub mistaken: Option<String>,
}

fn class_name(text: &str) -> Option<String> {
    let name = text.trim_matches(['"', '\'', ',', '.']).replace('/', ".");
    let name = name
        .strip_prefix('[')
        .map_or(&*name, |array| array.trim_start_matches('[').trim_start_matches('L').trim_end_matches(';'));
    (!name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._$-".contains(c))).then(|| name.into())
}

fn word_after(message: &str, marks: &[&str]) -> Option<String> {
    marks.iter().find_map(|mark| class_name(message.split_once(mark)?.1.split(' ').next()?))
}

/// The `a.B.m` before the first parenthesis.
fn method(message: &str) -> Option<(String, String)> {
    let (class, name) = message.split_once('(')?.0.rsplit([' ', '\'']).next()?.rsplit_once('.')?;
    Some((class_name(class)?, name.into()))
}

pub fn parse(thrown: &str, message: &str) -> Option<Subject> {
    let about = |fault, class| Subject { fault, class, member: None, mistaken: None };
    let member = |(class, name): (String, String)| Subject { member: Some(name), ..about(Fault::Member, class) };
    let split = |mistaken: &str, class: &str| {
        let mistaken = class_name(mistaken.rsplit(' ').next()?)?;
        Some(Subject {
            mistaken: Some(mistaken),
            ..about(Fault::Split, class_name(class.trim_start_matches("class ").split(' ').next()?)?)
        })
    };
    match thrown.rsplit('.').next()? {
        "ClassNotFoundException" => {
            // Module systems add who has looked.
            let marks = [" from [Module", " not found by ", " cannot be found by "];
            let name = marks.iter().find_map(|mark| message.split_once(mark)).map_or(message, |(name, _)| name);
            Some(about(Fault::NotFound, class_name(name)?))
        }
        "NoClassDefFoundError" => match word_after(message, &["Could not initialize class "]) {
            Some(class) => Some(about(Fault::StillUninitialised, class)),
            None => Some(about(
                Fault::NotLinked,
                class_name(message.trim_start_matches('L').strip_suffix(';').unwrap_or(message))?,
            )),
        },
        "ClassCastException" => {
            let (from, to) = message
                .split_once(" cannot be cast to ")
                .or_else(|| message.strip_prefix("Cannot cast ")?.split_once(" to "))?;
            split(from, to)
        }
        "ServiceConfigurationError" => {
            let (service, provider) = message.strip_suffix(" not a subtype")?.split_once(": ")?;
            split(provider, service)
        }
        "LinkageError" if message.starts_with("loader constraint violation") => {
            let marks = [
                "for the type ",
                "with name ",
                "wants to load class ",
                "wants to load interface ",
                "wants to load abstract class ",
                "\" of type ",
            ];
            Some(about(Fault::Split, word_after(message, &marks)?))
        }
        "NoSuchFieldError" => match message.split_once(" does not have member field ") {
            Some((class, field)) => {
                Some(member((word_after(class, &["Class "])?, class_name(field.rsplit(' ').next()?)?)))
            }
            None => Some(member((String::new(), class_name(message)?))),
        },
        "AbstractMethodError" if message.starts_with("Receiver class ") => {
            let name = message.split_once('(')?.0.rsplit(' ').next()?;
            Some(member((word_after(message, &["Receiver class "])?, name.into())))
        }
        "IncompatibleClassChangeError" if message.contains(" does not implement the requested interface ") => message
            .split_once(" does not implement the requested interface ")
            .and_then(|(class, interface)| split(class, interface)),
        "NoSuchMethodError" | "AbstractMethodError" | "IllegalAccessError" | "IncompatibleClassChangeError" => {
            let field = || {
                word_after(message, &[" field "])
                    .and_then(|field| field.rsplit_once('.').map(|(class, name)| (class.into(), name.into())))
            };
            let whole =
                || word_after(message, &["Found interface ", "Found class ", " has interface ", "to access class "]);
            field().or_else(|| method(message)).map(member).or_else(|| Some(about(Fault::Member, whole()?)))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_old_and_new_wordings_and_nothing_else() {
        let read = |thrown, message| {
            parse(thrown, message)
                .map(|it| format!("{:?} {} {}", it.fault, it.class, it.member.or(it.mistaken).unwrap_or_default()))
        };
        for (thrown, message, subject) in [
            ("NoSuchMethodError", "a.B.m(La/C;)V", "Member a.B m"),
            ("NoSuchMethodError", "'void a.B.<init>(a.C, int)'", "Member a.B <init>"),
            ("NoSuchFieldError", "SIZE", "Member  SIZE"),
            ("NoSuchFieldError", "Class a.B does not have member field 'int SIZE'", "Member a.B SIZE"),
            ("IncompatibleClassChangeError", "Found interface a.B, but class was expected", "Member a.B "),
            ("NoClassDefFoundError", "a/B$C", "NotLinked a.B$C "),
            ("NoClassDefFoundError", "La/B;", "NotLinked a.B "),
            ("NoClassDefFoundError", "Could not initialize class a.B", "StillUninitialised a.B "),
            ("ClassCastException", "class a.B cannot be cast to class a.C (a.B is in unnamed module)", "Split a.C a.B"),
            ("ServiceConfigurationError", "a.Api: Provider a.Impl not a subtype", "Split a.Api a.Impl"),
            (
                "LinkageError",
                "loader constraint violation: x have different Class objects for the type a/B used in",
                "Split a.B ",
            ),
        ] {
            assert_eq!(read(thrown, message).as_deref(), Some(subject), "{message}");
        }
        assert_eq!(read("ClassNotFoundException", "password is hunter2"), None);
    }
}
