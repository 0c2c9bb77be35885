//! The loaderwatch agent. It observes a JVM and reports facts; the daemon explains them.
//!
//! An event travels one way: [`hooks`] and [`lifecycle`] receive it from the JVM, [`capture`] turns it into plain
//! data on the application's thread, [`queue`] carries it to the [`observer`], which writes facts into the
//! [`outbox`], and [`link`] sends them on.

mod capture;
mod class_messages;
mod entry;
mod faults;
mod file_server;
mod files;
mod heal;
mod hooks;
mod identity;
mod jvm;
mod leaks;
mod lifecycle;
mod link;
mod link_messages;
mod mapped;
mod observer;
mod openj9;
mod options;
mod outbox;
mod parts;
mod platform;
mod queue;
mod waiting;
mod worker;
