//! What a class file offers to other classes, and what it refers to.

use std::collections::BTreeSet;

use cafebabe::constant_pool::ConstantPoolItem;
use cafebabe::descriptors::{FieldDescriptor, FieldType, ReturnDescriptor};
use cafebabe::{ClassAccessFlags, FieldAccessFlags, MethodAccessFlags, ParseOptions};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub name: String,
    /// As Java writes it: `void`, and `m(int)` or `x`.
    pub result: String,
    pub signature: String,
    descriptor: String,
    pub is_static: bool,
    pub is_abstract: bool,
    is_public: bool,
}

#[derive(Debug, Default)]
pub struct Api {
    pub checksum: u32,
    pub is_interface: bool,
    pub supertypes: Vec<String>,
    /// Without the private and the synthetic ones.
    pub members: BTreeSet<Member>,
    /// The class and name of each field that it uses.
    pub fields_used: Vec<(String, String)>,
}

impl Member {
    /// Whether an error's message is about this member, in the wording of any JDK.
    pub fn is_named_by(&self, name: &str, message: &str) -> bool {
        let has_result = || {
            !message.contains('\'')
                || ["'", " "].iter().any(|lead| message.contains(&format!("{lead}{} ", self.result)))
        };
        self.name == name
            && (message.contains(&format!("{name}{}", self.descriptor))
                || (message.contains(&self.signature) && has_result()))
    }
}

impl Api {
    /// A class file that the parser rejects is still told apart by its checksum.
    pub fn parse(bytes: &[u8]) -> Api {
        let checksum = rawzip::crc32(bytes);
        let Ok(class) = cafebabe::parse_class_with_options(bytes, ParseOptions::default().parse_bytecode(false)) else {
            return Api { checksum, ..Api::default() };
        };
        let fields = class
            .fields
            .iter()
            .filter(|field| !field.access_flags.intersects(FieldAccessFlags::PRIVATE | FieldAccessFlags::SYNTHETIC));
        let fields = fields.map(|field| Member {
            name: field.name.to_string(),
            result: java_type(&field.descriptor),
            signature: field.name.to_string(),
            descriptor: format!(":{}", field.descriptor),
            is_static: field.access_flags.contains(FieldAccessFlags::STATIC),
            is_abstract: false,
            is_public: field.access_flags.contains(FieldAccessFlags::PUBLIC),
        });
        let is_hidden = |flags: MethodAccessFlags| {
            flags.contains(MethodAccessFlags::PRIVATE)
                || (flags.contains(MethodAccessFlags::SYNTHETIC) && !flags.contains(MethodAccessFlags::BRIDGE))
        };
        let methods =
            class.methods.iter().filter(|method| !is_hidden(method.access_flags) && method.name != "<clinit>");
        let methods = methods.map(|method| Member {
            name: method.name.to_string(),
            result: match &method.descriptor.return_type {
                ReturnDescriptor::Return(result) => java_type(result),
                ReturnDescriptor::Void => "void".into(),
            },
            signature: format!(
                "{}({})",
                method.name,
                method.descriptor.parameters.iter().map(java_type).collect::<Vec<_>>().join(", ")
            ),
            descriptor: method.descriptor.to_string(),
            is_static: method.access_flags.contains(MethodAccessFlags::STATIC),
            is_abstract: method.access_flags.contains(MethodAccessFlags::ABSTRACT),
            is_public: method.access_flags.contains(MethodAccessFlags::PUBLIC),
        });
        let used = |item| {
            if let ConstantPoolItem::FieldRef(field) = item {
                Some((field.class_name.to_string(), field.name_and_type.name.to_string()))
            } else {
                None
            }
        };
        Api {
            checksum,
            is_interface: class.access_flags.contains(ClassAccessFlags::INTERFACE),
            supertypes: class.super_class.iter().chain(&class.interfaces).map(ToString::to_string).collect(),
            members: fields.chain(methods).collect(),
            fields_used: class.constantpool_iter().filter_map(used).collect(),
        }
    }

    /// One thing that tells the two apart for a caller, if anything does.
    pub fn difference(&self, other: &Api) -> Option<String> {
        let only = |one: &Api, other: &Api, whose: &str| {
            one.members
                .difference(&other.members)
                .next()
                .map(|member| format!("only the copy that {whose} has {} {}", member.result, member.signature))
        };
        let is_other_type = self.supertypes != other.supertypes || self.is_interface != other.is_interface;
        only(other, self, "lost")
            .or_else(|| only(self, other, "won"))
            .or(is_other_type.then(|| "their supertypes differ".into()))
    }
}

fn java_type(descriptor: &FieldDescriptor) -> String {
    let element = match &descriptor.field_type {
        FieldType::Object(class) => class.to_string().replace('/', "."),
        FieldType::Integer => "int".into(),
        primitive => format!("{primitive:?}").to_lowercase(),
    };
    element + &"[]".repeat(descriptor.dimensions.into())
}
