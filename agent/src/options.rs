//! The text after `=` in `-agentpath`.

use std::path::PathBuf;

use loaderwatch_protocol::natives::HealMode;

use crate::parts::Part;

const USAGE: &str = "\
Options are separated by commas:
  socket=PATH    the daemon's socket
  name=NAME      this JVM's name in reports and metrics
  loaders=FILE   describes loaders that the agent does not know
  heal=collect   makes a conflicting load succeed, by having the library's stopped owner collected
  heal=copy      that, or else gives the loader a private copy of the library
  off=PART       turns off errors, natives, leaks or classpath; can be repeated
  log=stderr     also prints the daemon's findings on this JVM's standard error
  exit=examine   examines stopped loaders before the JVM exits";

#[derive(Debug, Default, PartialEq)]
pub struct Options {
    pub socket: Option<PathBuf>,
    /// Set by `loaderwatch attach`, to get one report without a daemon.
    pub visit: Option<PathBuf>,
    pub loaders: Option<PathBuf>,
    pub heal: Option<HealMode>,
    pub name: Option<String>,
    pub off: Vec<Part>,
    pub logs: bool,
    pub examine_at_exit: bool,
}

impl Options {
    pub fn parse(text: &str) -> Result<Options, String> {
        let mut options = Options::default();
        for option in text.split(',').map(str::trim).filter(|option| !option.is_empty()) {
            options.set(option).map_err(|cause| format!("wrong option {option:?}: {cause}.\n{USAGE}"))?;
        }
        if options.heal.is_some() && options.off.contains(&Part::Natives) {
            return Err(format!("heal needs the part that off=natives turns off.\n{USAGE}"));
        }
        Ok(options)
    }

    fn set(&mut self, option: &str) -> Result<(), String> {
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
        let (key, value) = (key.trim().to_lowercase(), value.trim());
        match (key.as_str(), value.to_lowercase().as_str()) {
            ("socket" | "loaders" | "heal" | "name" | "off" | "log" | "exit", "") => {
                return Err("it needs a value".into());
            }
            ("socket", _) => {
                loaderwatch_protocol::socket::check_length(value.as_ref()).map_err(|error| error.to_string())?;
                self.socket = Some(value.into());
            }
            ("name", _) => self.name = Some(value.into()),
            ("loaders", _) => self.loaders = Some(value.into()),
            ("off", part) => self.off.push(Part::optional(part).ok_or("there is no such part")?),
            ("log", "stderr") => self.logs = true,
            ("exit", "examine") => self.examine_at_exit = true,
            ("heal", "collect") => self.heal = Some(HealMode::Collect),
            ("heal", "copy") => self.heal = Some(HealMode::Copy),
            ("visit", _) => self.visit = Some(value.into()),
            ("exit" | "heal" | "log", _) => return Err("there is no such value".into()),
            _ => return Err("there is no such option".into()),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_options_as_people_type_them() {
        let options = Options::parse(" Socket=/tmp/내 폴더/a=b.sock, name=Shop ,OFF=Leaks,off=errors,\r\n").unwrap();
        assert_eq!(options.socket, Some("/tmp/내 폴더/a=b.sock".into()));
        assert_eq!(options.name.as_deref(), Some("Shop"));
        assert_eq!(options.off, [Part::Leaks, Part::Errors]);
        assert_eq!(Options::parse("").unwrap(), Options::default());
    }

    #[test]
    fn a_wrong_option_names_itself_and_lists_the_right_ones() {
        let long = format!("socket=/{}", "x".repeat(200));
        for wrong in ["sokcet=/a", "socket", "name=", "off=classes", "exit=now", "heal=yes", &long] {
            let message = Options::parse(wrong).unwrap_err();
            assert!(message.contains(wrong) && message.contains("off=PART"), "{message}");
        }
    }
}
