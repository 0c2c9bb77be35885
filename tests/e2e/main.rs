//! End-to-end tests. `scripts/test` builds and fetches what they need.

mod classes;
mod cli;
mod conflicts;
mod daemon;
mod guest;
mod leak_cases;
mod leaks;
mod run;
mod support;
mod tomcat;
mod tomcat_leaks;
mod trust;
