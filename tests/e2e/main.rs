//! End-to-end tests. `scripts/test` builds and fetches what they need.

mod alerts;
mod attach;
mod class_paths;
mod classes;
mod cli;
mod conflicts;
mod daemon;
mod faults;
mod generated_paths;
mod guest;
mod heal;
mod help;
mod leak_cases;
mod leaks;
mod load_failures;
mod package;
mod run;
mod servers;
mod support;
mod tomcat;
mod tomcat_leaks;
mod trust;
mod web_api;
mod web_limits;
mod web_page;
mod web_saved;
