//! End-to-end tests. `scripts/test` builds and fetches what they need.

mod classes;
mod cli;
mod conflicts;
mod daemon;
mod guest;
mod run;
mod support;
mod tomcat;
mod trust;
