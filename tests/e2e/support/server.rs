use super::{eventually, http_get};

/// A server that runs `java-harness/till` as the application "till".
pub trait Server {
    /// Of the JVM.
    fn pid(&self) -> u32;

    /// The answer of `Till.run`, or anything else while the application is not up.
    fn call(&mut self, action: &str, argument: &str) -> String;

    /// Asks for a new generation in the way that this server's users do.
    fn start_redeploy(&mut self);

    fn await_deployment_after(&mut self, earlier: &str) -> String {
        eventually("a new deployment", || {
            Some(self.call("hello", "")).filter(|hello| hello.starts_with("hello from") && hello != earlier)
        })
    }

    fn redeploy(&mut self) {
        let earlier = self.await_deployment_after("");
        self.start_redeploy();
        self.await_deployment_after(&earlier);
    }
}

pub fn call_servlet(port: u16, context: &str, action: &str, argument: &str) -> String {
    http_get(port, &format!("{context}/run?action={action}&argument={argument}")).trim().into()
}
