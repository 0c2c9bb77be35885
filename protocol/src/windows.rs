//! What the code for Windows shares: accounts, access lists, and the system's way with text and errors.
#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_KERNEL_OBJECT,
};
use windows_sys::Win32::Security::{
    CheckTokenMembership, CreateWellKnownSid, DuplicateToken, GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID,
    SECURITY_ATTRIBUTES, SecurityIdentification, TOKEN_DUPLICATE, TOKEN_QUERY, TOKEN_USER, TokenUser,
    WinBuiltinAdministratorsSid,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

/// Room for a `TOKEN_USER` and the longest security identifier, aligned for its pointer.
type SidBuffer = [usize; 32];

#[derive(Clone, Default)]
pub struct Account {
    /// The security identifier, such as `S-1-5-21-...`.
    pub sid: String,
    /// An administrator who has not been elevated does not count as one.
    pub is_administrator: bool,
}

/// Without an identifier if the system does not tell, which matches no owner and makes no access list.
pub static OWN_ACCOUNT: LazyLock<Account> = LazyLock::new(|| {
    let read = || {
        // SAFETY: each call leaves a new token in the place that it is given, and the first is open for the second.
        let token = unsafe {
            let own = new_handle(|token| OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY | TOKEN_DUPLICATE, token))?;
            new_handle(|token| DuplicateToken(own.as_raw_handle(), SecurityIdentification, token))?
        };
        Account::of(&token)
    };
    read().unwrap_or_default()
});

impl Account {
    /// From an impersonation token.
    pub fn of(token: &OwnedHandle) -> io::Result<Account> {
        let (token, mut buffer, mut is_member) = (token.as_raw_handle(), SidBuffer::default(), 0);
        let (start, mut bytes) = (buffer.as_mut_ptr().cast::<c_void>(), size_of::<SidBuffer>() as u32);
        // SAFETY: the token is open, and each call is told the buffer's size. The first leaves a `TOKEN_USER` there,
        // which points into the buffer, and the next a security identifier.
        unsafe {
            succeeded(GetTokenInformation(token, TokenUser, start, bytes, &mut 0))?;
            let sid = sid_text((*start.cast::<TOKEN_USER>()).User.Sid)?;
            succeeded(CreateWellKnownSid(WinBuiltinAdministratorsSid, null_mut(), start, &mut bytes))?;
            succeeded(CheckTokenMembership(token, start, &mut is_member))?;
            Ok(Account { sid, is_administrator: is_member != 0 })
        }
    }
}

/// Only an administrator can make another account the owner of something.
pub fn owner(object: BorrowedHandle) -> Option<String> {
    let (mut owner, mut descriptor, none) = (null_mut(), Allocated(null_mut()), null_mut());
    // SAFETY: the handle is open. The owner points into the descriptor, which is freed only afterwards.
    unsafe {
        let (handle, what) = (object.as_raw_handle(), OWNER_SECURITY_INFORMATION);
        let failure =
            GetSecurityInfo(handle, SE_KERNEL_OBJECT, what, &mut owner, null_mut(), none, none, &mut descriptor.0);
        (failure == 0 && !owner.is_null()).then(|| sid_text(owner).ok())?
    }
}

/// Lets `create` make something with an owner and an access list, which are written in SDDL.
pub fn with_access<T>(sddl: &str, create: impl FnOnce(&SECURITY_ATTRIBUTES) -> io::Result<T>) -> io::Result<T> {
    let (text, mut descriptor) = (wide(sddl), Allocated(null_mut()));
    // SAFETY: the text ends in a zero, and the function allocates its answer.
    succeeded(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
    create(&SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: descriptor.0, bInheritHandle: 0 })
}

/// # Safety
/// It points at a security identifier.
unsafe fn sid_text(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the caller vouches for `sid`. The function allocates a text that ends in a zero.
    unsafe {
        succeeded(ConvertSidToStringSidW(sid, &mut text))?;
        let _text = Allocated(text.cast());
        let length = (0..).take_while(|at| *text.add(*at) != 0).count();
        Ok(String::from_utf16_lossy(std::slice::from_raw_parts(text, length)))
    }
}

/// Null, or memory that the system has allocated for us.
struct Allocated(*mut c_void);

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: nothing else frees it, and the function takes null.
        unsafe { LocalFree(self.0) };
    }
}

/// # Safety
/// If `open` succeeds, it leaves in its argument a handle that nothing else closes.
pub unsafe fn new_handle(open: impl FnOnce(*mut HANDLE) -> i32) -> io::Result<OwnedHandle> {
    let mut handle = null_mut();
    succeeded(open(&mut handle))?;
    // SAFETY: the caller vouches for it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

pub fn succeeded(answer: i32) -> io::Result<()> {
    if answer == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// With a zero at its end.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// For a function that writes a path into a buffer of the given size, and answers with its length.
pub fn written_path(write: impl FnOnce(*mut u16, u32) -> u32) -> Option<String> {
    const LONGEST: usize = 32_768;
    let mut units = vec![0; LONGEST];
    let length = write(units.as_mut_ptr(), LONGEST as u32) as usize;
    (1..LONGEST).contains(&length).then(|| String::from_utf16_lossy(&units[..length]))
}
