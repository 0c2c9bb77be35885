//! The programs of the zip for Windows, on JDKs for Windows, under Wine. `scripts/test windows` sets that up.

mod commands;
mod natives;
mod pipes;
mod tables;
mod tomcat;
mod wine;

// An inline module, so that `support` finds its own submodules.
#[path = "../e2e"]
mod e2e {
    #[allow(dead_code, unused_imports, reason = "the tests for Linux use the rest")]
    pub mod support;
}

use e2e::support;
