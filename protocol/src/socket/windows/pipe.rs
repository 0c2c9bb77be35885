//! Named pipes that behave as sockets do: one thread can read while another writes, both have time limits, and a third
//! can end their waiting. `interprocess` has no limits on Windows.
#![allow(unsafe_code)]

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{
    ERROR_BROKEN_PIPE, ERROR_IO_PENDING, ERROR_NO_DATA, ERROR_OPERATION_ABORTED, ERROR_PIPE_BUSY, ERROR_PIPE_CONNECTED,
    ERROR_PIPE_NOT_CONNECTED, HANDLE, WAIT_OBJECT_0, WAIT_TIMEOUT,
};
use windows_sys::Win32::Security::{RevertToSelf, TOKEN_QUERY};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile, SECURITY_IDENTIFICATION, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, GetNamedPipeClientProcessId, ImpersonateNamedPipeClient,
    PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, WaitNamedPipeW,
};
use windows_sys::Win32::System::Threading::{
    CreateEventW, GetCurrentThread, INFINITE, OpenThreadToken, SetEvent, WaitForMultipleObjects,
};

use crate::windows::{Account, new_handle, succeeded, wide, with_access};

/// The size of each direction's buffer, and the most for one write, so that its limit is one on making no progress.
const BLOCK: u32 = 64 << 10;

pub struct Stream {
    pipe: OwnedHandle,
    hung_up: OwnedHandle,
    /// In milliseconds.
    send_limit: AtomicU32,
    receive_limit: AtomicU32,
    /// Read early, to learn who the client is.
    first_byte: Mutex<Option<u8>>,
}

fn has_code(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&(code as u32)))
}

/// Once set, it stays set.
fn new_event() -> io::Result<OwnedHandle> {
    // SAFETY: the answer is null, or a new handle that nothing else closes.
    let event = unsafe { HandleOrNull::from_raw_handle(CreateEventW(null(), 1, 0, null())) };
    event.try_into().map_err(|_| io::Error::last_os_error())
}

fn milliseconds(time: Duration) -> u32 {
    time.as_millis().clamp(1, (INFINITE - 1).into()) as u32
}

impl Stream {
    fn new(pipe: OwnedHandle) -> io::Result<Stream> {
        let (send_limit, receive_limit) = (INFINITE.into(), INFINITE.into());
        Ok(Stream { pipe, hung_up: new_event()?, send_limit, receive_limit, first_byte: None.into() })
    }

    /// The server may learn who we are, and cannot act as us.
    pub(super) fn connect(name: &str, rights: u32, limit: Duration) -> io::Result<Stream> {
        let (mut options, start) = (OpenOptions::new(), Instant::now());
        options.access_mode(rights).custom_flags(FILE_FLAG_OVERLAPPED).security_qos_flags(SECURITY_IDENTIFICATION);
        loop {
            match options.open(name) {
                Err(error) if has_code(&error, &[ERROR_PIPE_BUSY]) && start.elapsed() < limit => {
                    // SAFETY: the name ends in a zero.
                    unsafe { WaitNamedPipeW(wide(name).as_ptr(), milliseconds(limit.saturating_sub(start.elapsed()))) };
                }
                pipe => return Stream::new(pipe?.into()),
            }
        }
    }

    /// Starts an operation, and returns its count of bytes only when the system has let go of it.
    ///
    /// # Safety
    /// `start` passes its arguments to an overlapped function, with a buffer that outlives this call.
    unsafe fn complete(&self, limit: u32, start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> i32) -> io::Result<usize> {
        let (pipe, done, mut count) = (self.pipe.as_raw_handle(), new_event()?, 0);
        let mut operation = OVERLAPPED { hEvent: done.as_raw_handle(), ..OVERLAPPED::default() };
        let operation = &raw mut operation;
        match succeeded(start(pipe, operation)) {
            Err(error) if !has_code(&error, &[ERROR_IO_PENDING]) => return Err(error),
            _ => {}
        }
        let events = [done.as_raw_handle(), self.hung_up.as_raw_handle()];
        // SAFETY: all handles are open, and the last call waits for the operation's end, even if it was cancelled.
        let (woken_by, outcome) = unsafe {
            let woken_by = WaitForMultipleObjects(2, events.as_ptr(), 0, limit);
            if woken_by != WAIT_OBJECT_0 {
                CancelIoEx(pipe, operation);
            }
            (woken_by, succeeded(GetOverlappedResult(pipe, operation, &mut count, 1)))
        };
        match outcome {
            Err(error) if has_code(&error, &[ERROR_OPERATION_ABORTED]) => {
                Err(if woken_by == WAIT_TIMEOUT { ErrorKind::TimedOut } else { ErrorKind::BrokenPipe }.into())
            }
            outcome => outcome.map(|()| count as usize),
        }
    }

    pub fn client_pid(&self) -> Option<u32> {
        let mut pid = 0;
        // SAFETY: the handle is open, and `pid` is a place for the answer.
        succeeded(unsafe { GetNamedPipeClientProcessId(self.pipe.as_raw_handle(), &mut pid) }).ok().map(|()| pid)
    }

    /// Call it once, before any read.
    pub(super) fn client_account(&self) -> io::Result<Account> {
        let (mut stream, mut byte) = (self, [0]);
        stream.read_exact(&mut byte)?;
        *self.first_byte.lock().unwrap_or_else(PoisonError::into_inner) = Some(byte[0]);
        // SAFETY: the handle is open, and `OpenThreadToken` leaves a new one. The thread is itself again before it goes on.
        let token = unsafe {
            succeeded(ImpersonateNamedPipeClient(self.pipe.as_raw_handle()))?;
            let token = new_handle(|token| OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, 1, token));
            succeeded(RevertToSelf())?;
            token
        };
        Account::of(&token?)
    }
}

impl AsHandle for Stream {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        self.pipe.as_handle()
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(first) = buffer.first_mut() else { return Ok(0) };
        if let Some(byte) = self.first_byte.lock().unwrap_or_else(PoisonError::into_inner).take() {
            *first = byte;
            return Ok(1);
        }
        let (limit, room) = (self.receive_limit.load(Ordering::Relaxed), buffer.len().min(BLOCK as usize) as u32);
        // SAFETY: the buffer has that room, and outlives the call.
        match unsafe { self.complete(limit, |pipe, op| ReadFile(pipe, buffer.as_mut_ptr(), room, null_mut(), op)) } {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(0),
            Err(error) if has_code(&error, &[ERROR_BROKEN_PIPE, ERROR_PIPE_NOT_CONNECTED]) => Ok(0),
            outcome => outcome,
        }
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (limit, length) = (self.send_limit.load(Ordering::Relaxed), bytes.len().min(BLOCK as usize) as u32);
        // SAFETY: there are that many bytes, and they outlive the call.
        unsafe { self.complete(limit, |pipe, op| WriteFile(pipe, bytes.as_ptr(), length, null_mut(), op)) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Wakes every thread that is blocked on the stream. The peer learns of it when the stream is dropped.
pub fn hang_up(stream: &Stream) {
    // SAFETY: the handle is open.
    unsafe { SetEvent(stream.hung_up.as_raw_handle()) };
}

pub fn limit_sends(stream: &Stream, limit: Duration) -> io::Result<()> {
    stream.send_limit.store(milliseconds(limit), Ordering::Relaxed);
    Ok(())
}

pub fn limit_receives(stream: &Stream, limit: Option<Duration>) -> io::Result<()> {
    stream.receive_limit.store(limit.map_or(INFINITE, milliseconds), Ordering::Relaxed);
    Ok(())
}

/// It always keeps one instance of the pipe, so that the name is never free for another to take.
pub struct Listener {
    name: String,
    access: String,
    waiting: Mutex<Stream>,
}

impl Listener {
    /// The pipe may be there already: one of a daemon that has ended lasts as long as any client keeps it open.
    pub(super) fn new(name: String, access: String) -> io::Result<Listener> {
        let waiting = instance(&name, &access)?;
        if !super::is_served_by_this_user(&waiting) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        Ok(Listener { name, access, waiting: waiting.into() })
    }

    pub fn accept(&self) -> io::Result<Stream> {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: this function has no buffer.
        let outcome = unsafe { waiting.complete(INFINITE, |pipe, operation| ConnectNamedPipe(pipe, operation)) };
        let stream = std::mem::replace(&mut *waiting, instance(&self.name, &self.access)?);
        match outcome {
            // A client can have come, and even gone, before we asked. What it said is still there to read.
            Err(error) if !has_code(&error, &[ERROR_PIPE_CONNECTED, ERROR_NO_DATA]) => Err(error),
            _ => Ok(stream),
        }
    }
}

fn instance(name: &str, access: &str) -> io::Result<Stream> {
    let (name, mode, kind) = (wide(name), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED, PIPE_REJECT_REMOTE_CLIENTS);
    let pipe = with_access(access, |access| {
        // SAFETY: the name ends in a zero. The answer is invalid, or a new handle that nothing else closes.
        let pipe = unsafe {
            let pipe = CreateNamedPipeW(name.as_ptr(), mode, kind, PIPE_UNLIMITED_INSTANCES, BLOCK, BLOCK, 0, access);
            HandleOrInvalid::from_raw_handle(pipe)
        };
        pipe.try_into().map_err(|_| io::Error::last_os_error())
    });
    Stream::new(pipe?)
}
