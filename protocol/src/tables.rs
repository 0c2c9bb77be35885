//! Reads TOML into serde types. The toml crate's own way does that too, at the price of an eighth of the agent's size.

use serde::de::value::SeqDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

#[derive(Debug)]
pub struct Mistake {
    pub cause: String,
    /// Where in the text it is.
    pub offset: Option<usize>,
}

pub fn parse(text: &str) -> Result<Spanned<DeValue<'_>>, Mistake> {
    match DeTable::parse(text) {
        Ok(table) => Ok(Spanned::new(table.span(), DeValue::Table(table.into_inner()))),
        Err(error) => Err(Mistake { cause: error.message().into(), offset: error.span().map(|span| span.start) }),
    }
}

pub fn read<T: DeserializeOwned>(document: &Spanned<DeValue>) -> Result<T, Mistake> {
    T::deserialize(Node::Value(document))
}

pub fn built_in<T: DeserializeOwned>(text: &str) -> T {
    parse(text).and_then(|document| read(&document)).expect("a test reads the built-in tables")
}

#[derive(Clone, Copy)]
enum Node<'d> {
    Key(&'d str, usize),
    Value(&'d Spanned<DeValue<'d>>),
}

impl<'d> Node<'d> {
    /// The innermost place counts.
    fn locate<T>(self, outcome: Result<T, Mistake>) -> Result<T, Mistake> {
        let own = match self {
            Node::Key(_, offset) => offset,
            Node::Value(value) => value.span().start,
        };
        outcome.map_err(|mistake| Mistake { offset: mistake.offset.or(Some(own)), ..mistake })
    }

    fn value(self) -> Option<&'d DeValue<'d>> {
        if let Node::Value(value) = self { Some(value.get_ref()) } else { None }
    }

    fn text(self) -> Option<&'d str> {
        if let Node::Key(key, _) = self { Some(key) } else { self.value()?.as_str() }
    }

    fn is_not<T>(self, expected: &dyn de::Expected) -> Result<T, Mistake> {
        let kind = || Unexpected::Other(self.value().map_or("", DeValue::type_str));
        Err(de::Error::invalid_type(self.text().map_or_else(kind, Unexpected::Str), expected))
    }
}

impl<'de> de::Deserializer<'de> for Node<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let number = self.value().and_then(DeValue::as_integer).and_then(|number| number.as_str().parse().ok());
        self.locate(match (self.text(), number, self.value()) {
            (Some(text), ..) => visitor.visit_str(text),
            (_, Some(number), _) => visitor.visit_i64(number),
            (.., Some(DeValue::Boolean(flag))) => visitor.visit_bool(*flag),
            (.., Some(DeValue::Array(items))) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(Node::Value))),
            _ => self.is_not(&visitor),
        })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.locate(match self.value().and_then(DeValue::as_table) {
            Some(table) => visitor.visit_map(Entries { entries: table.iter(), value: self }),
            None => self.is_not(&visitor),
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mistake> {
        self.locate(match self.text() {
            Some(text) => visitor.visit_enum(text.into_deserializer()),
            None => self.is_not(&visitor),
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.locate(visitor.visit_some(self))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct identifier ignored_any
    }
}

struct Entries<'d> {
    entries: toml::map::Iter<'d, Spanned<DeString<'d>>, Spanned<DeValue<'d>>>,
    value: Node<'d>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mistake;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Mistake> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        self.value = Node::Value(value);
        seed.deserialize(Node::Key(key.get_ref(), key.span().start)).map(Some)
    }

    /// A value can also turn out wrong after it has been read.
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Mistake> {
        self.value.locate(seed.deserialize(self.value))
    }
}

impl IntoDeserializer<'_, Mistake> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl de::Error for Mistake {
    fn custom<T: std::fmt::Display>(cause: T) -> Mistake {
        Mistake { cause: cause.to_string(), offset: None }
    }
}

impl std::fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Mistake {}
