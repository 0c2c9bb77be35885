//! What Linux tells of a process.

use std::fs::read_to_string;

/// A value from one of the `name: value` files in `/proc`.
pub fn proc_field(path: &str, name: &str) -> Option<String> {
    let text = read_to_string(path).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}

/// `field` is `VmRSS`, or `VmHWM` for the peak.
pub fn resident_bytes(pid: u32, field: &str) -> f64 {
    let value = proc_field(&format!("/proc/{pid}/status"), field).expect("the process has ended");
    value.trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0
}
