use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};

use super::{PATIENCE, eventually};

/// Killed when dropped. If the test is failing then, its output is printed.
pub struct Process {
    child: Child,
    lines: Mutex<Receiver<String>>,
    output: Arc<Mutex<String>>,
    readers: Vec<std::thread::JoinHandle<()>>,
}

impl Process {
    pub fn start(command: &mut Command) -> Process {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (Arc::new(Mutex::new(String::new())), channel());
        let streams: [(Box<dyn Read + Send>, _); 2] =
            [(Box::new(child.stdout.take().unwrap()), Some(sender)), (Box::new(child.stderr.take().unwrap()), None)];
        let readers = streams.map(|(stream, sender)| {
            let output = output.clone();
            std::thread::spawn(move || {
                for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
                    let line = String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned();
                    output.lock().unwrap().push_str(&format!("{line}\n"));
                    sender.iter().for_each(|sender| drop(sender.send(line.clone())));
                }
            })
        });
        Process { child, lines: lines.into(), output, readers: readers.into() }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Both streams so far.
    pub fn output(&self) -> String {
        self.output.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn next_line(&self) -> String {
        self.lines.lock().unwrap().recv_timeout(PATIENCE).expect("the process has ended, or is silent")
    }

    /// The rest of the first line that has `text`.
    #[track_caller]
    pub fn await_output(&self, text: &str) -> String {
        eventually(text, || Some(self.output().split_once(text)?.1.lines().next()?.to_owned()))
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        let status = eventually("the process to end", || self.child.try_wait().unwrap());
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        status.code().unwrap_or(-1)
    }

    /// Closes its input, which ends the harness's programs.
    #[track_caller]
    pub fn finish(&mut self) -> i32 {
        self.child.stdin.take();
        self.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            let output = self.output();
            let lines: Vec<_> = output.lines().collect();
            println!("--- process {}\n{}", self.pid(), lines[lines.len().saturating_sub(60)..].join("\n"));
        }
    }
}
