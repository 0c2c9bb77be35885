//! Puts the agent into a running JVM, through HotSpot's own attach mechanism.

#[cfg(target_os = "linux")]
mod hotspot;
#[cfg(target_os = "linux")]
mod linux;

#[cfg(target_os = "linux")]
pub use linux::attach;

#[cfg(not(target_os = "linux"))]
pub fn attach(_: &crate::cli::Attach) -> anyhow::Result<crate::report::Report> {
    anyhow::bail!("attach works only on Linux. Start the JVM with -agentpath instead")
}
