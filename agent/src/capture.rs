//! What runs on the application's threads: it turns what the JVM shows into plain data, and never waits.

pub mod calls;
pub mod class_errors;
pub mod classes;
pub mod kinds;
pub mod libraries;
pub mod link_errors;
pub mod loaders;
pub mod recent_classes;
mod sites;
