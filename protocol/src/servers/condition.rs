//! A question about a loader or a thread that its fields answer.

use serde::Deserialize;

use crate::field_path::FieldPath;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Condition {
    /// Missing for a [`Test::Constant`].
    pub path: Option<FieldPath>,
    pub test: Test,
}

#[derive(Debug, PartialEq)]
pub enum Test {
    Constant(bool),
    /// `null` stands for a path that leads to nothing.
    Is(Vec<String>),
    StartsWith(String),
    /// The path leads to the loaders that the server has on record, and this one is not among them.
    LacksLoader,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "it must be a text, a number, true, false, or a list of those")]
enum Values {
    Text(String),
    Flag(bool),
    Number(i64),
    List(Vec<Values>),
}

impl Values {
    fn texts(self) -> Vec<String> {
        match self {
            Values::Text(text) => vec![text],
            Values::Flag(flag) => vec![flag.to_string()],
            Values::Number(number) => vec![number.to_string()],
            Values::List(values) => values.into_iter().flat_map(Values::texts).collect(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a condition, such as { path = \"closed\", is = true } or { always = true }")]
struct Written {
    path: Option<FieldPath>,
    is: Option<Values>,
    starts_with: Option<String>,
    #[serde(default)]
    lacks_loader: bool,
    always: Option<bool>,
}

impl TryFrom<Written> for Condition {
    type Error = &'static str;

    fn try_from(Written { path, is, starts_with, lacks_loader, always }: Written) -> Result<Condition, Self::Error> {
        let test = match (&path, is, starts_with, lacks_loader, always) {
            (None, None, None, false, Some(answer)) => Test::Constant(answer),
            (Some(_), Some(values), None, false, None) => Test::Is(values.texts()),
            (Some(_), None, Some(start), false, None) => Test::StartsWith(start),
            (Some(_), None, None, true, None) => Test::LacksLoader,
            _ => {
                return Err(
                    "a condition has `path` with one of `is`, `starts_with` and `lacks_loader`, or only `always`",
                );
            }
        };
        Ok(Condition { path, test })
    }
}
