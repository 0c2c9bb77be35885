//! Tokens. Each stands for the user that asked for it over the socket, where the system tells us who that is.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Mutex, OnceLock, PoisonError};

use loaderwatch_protocol::socket::User;
use subtle::ConstantTimeEq;

use crate::api::Pass;

#[derive(Default)]
pub struct Passes {
    address: OnceLock<SocketAddr>,
    /// One for each user, so that nobody can fill the memory, or push out another's token.
    tokens: Mutex<HashMap<User, String>>,
}

impl Passes {
    pub fn open_at(&self, mut address: SocketAddr) {
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        self.address.get_or_init(|| address);
    }

    pub fn issue(&self, user: User, reset: bool) -> Result<Pass, String> {
        let address = self.address.get().ok_or(
            "this daemon serves no page, as it is a part of `run`. Use `run --report FILE`, then `show FILE --html`",
        )?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| format!("the daemon cannot make a token: {error}"))?;
        let mut tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        if reset {
            tokens.remove(&user);
        }
        let token = tokens.entry(user).or_insert_with(|| format!("{:032x}", u128::from_le_bytes(random)));
        Ok(Pass { origin: format!("http://{address}"), token: token.clone() })
    }

    pub fn holder(&self, token: &str) -> Option<User> {
        let tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        tokens.iter().find(|(_, known)| known.as_bytes().ct_eq(token.as_bytes()).into()).map(|(user, _)| *user)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_ends_only_that_users_token() {
        let passes = Passes::default();
        assert!(passes.issue(1, false).unwrap_err().contains("show FILE --html"));
        passes.open_at("[::]:80".parse().unwrap());
        let [first, other, second] =
            [(1, false), (2, false), (1, true)].map(|(user, reset)| passes.issue(user, reset).unwrap());
        assert_eq!([&first, &other, &second].map(|pass| passes.holder(&pass.token)), [None, Some(2), Some(1)]);
        assert_eq!(first.origin, "http://[::1]:80");
    }
}
