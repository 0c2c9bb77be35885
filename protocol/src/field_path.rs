//! The syntax of paths through fields, such as `module.(name | identifier.name)` or `ucp.path[]`.

use serde::Deserialize;

const DEEPEST_NESTING: usize = 8;
/// A walk takes stack for each step, on the thread that loads a class.
const MOST_STEPS: usize = 64;

/// A path whose syntax has been checked.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct FieldPath(String);

pub enum Step<'p> {
    /// `name`, or `Class#name` for a field that a subclass may hide.
    Field(&'p str),
    /// Of its [`alternatives`], the first that leads somewhere counts.
    Choice(&'p str),
    /// Each element of an array or list, or each value of a map.
    Each,
}

/// Where the first `mark` outside parentheses is.
fn outside(text: &str, marks: &[u8]) -> Option<usize> {
    let mut depth = 0;
    text.bytes().position(|byte| {
        let is_it = depth == 0 && marks.contains(&byte);
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        is_it
    })
}

pub fn alternatives(choice: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(choice);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = outside(text, b"|");
        rest = end.map(|end| &text[end + 1..]);
        Some(text[..end.unwrap_or(text.len())].trim())
    })
}

/// The first step and the rest, or `None` at the end.
pub fn split(path: &str) -> Option<(Step<'_>, &str)> {
    let path = path.strip_prefix('.').unwrap_or(path);
    if let Some(rest) = path.strip_prefix("[]") {
        return Some((Step::Each, rest));
    }
    let (step, rest) = path.split_at(outside(path, b".[").unwrap_or(path.len()));
    match step.strip_prefix('(').and_then(|step| step.strip_suffix(')')) {
        Some(choice) => Some((Step::Choice(choice), rest)),
        None => (!path.is_empty()).then_some((Step::Field(step), rest)),
    }
}

fn check(mut path: &str, depth: usize) -> Result<(), String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_$".contains(c));
    while let Some((step, rest)) = split(path) {
        match step {
            Step::Field("") => return Err("a step has no field's name; only [] may stand in brackets".into()),
            Step::Field(call) if call.ends_with("()") => {
                return Err(format!("{call} is a method, and the agent only reads fields"));
            }
            Step::Field(field) if !field.splitn(2, '#').all(is_name) => {
                return Err(format!("{field:?} is not a field's name"));
            }
            Step::Choice(_) if depth == DEEPEST_NESTING => {
                return Err(format!("it has more than {DEEPEST_NESTING} levels of parentheses"));
            }
            Step::Choice(choice) => alternatives(choice).try_for_each(|path| check(path, depth + 1))?,
            Step::Field(_) | Step::Each => {}
        }
        path = rest;
    }
    Ok(())
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(text: String) -> Result<FieldPath, String> {
        let path = if text.contains('|') { format!("({text})") } else { text.trim().to_owned() };
        match path.matches(['.', '[']).count() {
            _ if path.is_empty() => Err("a path needs a field's name".into()),
            ..MOST_STEPS => check(&path, 0).map(|()| FieldPath(path)),
            _ => Err(format!("a path can have {MOST_STEPS} steps")),
        }
    }
}

impl std::ops::Deref for FieldPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_wrong_path_says_what_is_wrong() {
        let read = |text: &str| FieldPath::try_from(text.to_owned()).map(drop);
        for right in ["a", " a.B#c[][].이름 ", "a.(b | c.d[] | ).e | f"] {
            assert_eq!(read(right), Ok(()), "{right}");
        }
        for (wrong, cause) in [
            ("getName()", "is a method"),
            ("a..b", "no field"),
            ("a[0]", "only []"),
            ("(a", "not a field"),
            (&"a.".repeat(64), "64 steps"),
        ] {
            assert!(read(wrong).unwrap_err().contains(cause), "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]
        #[test]
        fn each_step_of_an_accepted_path_shortens_it(text in "[a가.|()#\\[\\] ]{0,12}") {
            if let Ok(path) = FieldPath::try_from(text) {
                let mut rest = &*path;
                while let Some((_, next)) = split(rest) {
                    prop_assert!(next.len() < rest.len());
                    rest = next;
                }
            }
        }
    }
}
