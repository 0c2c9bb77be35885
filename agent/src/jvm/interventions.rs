//! The only two changes that the agent makes to what the application sees. Both are for `heal`.

use std::path::MAIN_SEPARATOR as SEPARATOR;

use jni::objects::JString;
use jni::strings::JNIString;

use super::{Jvm, Ref, Result};

impl Jvm<'_> {
    /// Points a `File` that the JDK has made for itself at another absolute path.
    pub fn redirect_file(self, file: Ref, path: &str) -> Result<()> {
        let layout =
            self.layout(file).filter(|layout| layout.name() == "java.io.File").ok_or("the JDK passed no File")?;
        let field = |name, signature| {
            layout.instance_field(name).filter(|field| field.signature == signature).map(|field| field.id)
        };
        let (text, prefix) = field("path", "Ljava/lang/String;")
            .zip(field("prefixLength", "I"))
            .ok_or("this JDK's File has other fields")?;
        // The root is `/`, `C:\` or `\\`.
        let root_length =
            path.len() - path.trim_start_matches(|letter| letter != SEPARATOR).trim_start_matches(SEPARATOR).len();
        self.with_env(|env| {
            let path: JString = env.new_string(path)?;
            // SAFETY: both are instance fields of this object's class, and have these types.
            unsafe {
                jni!(self, v1_1.SetObjectField(file.raw(), text, path.as_raw()));
                jni!(self, v1_1.SetIntField(file.raw(), prefix, root_length as i32));
            }
            Ok(())
        })
    }

    pub fn replace_exception_by_link_error(self, message: &str) {
        self.clear_exception();
        if let Some(class) = self.boot_class(c"java/lang/UnsatisfiedLinkError") {
            // SAFETY: the class is a `Throwable`, and the message is in JNI's encoding and outlives the call.
            unsafe { jni!(self, v1_1.ThrowNew(class.get().raw(), JNIString::from(message).as_ptr())) };
        }
    }
}
