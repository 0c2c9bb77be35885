//! What a library was built for, from the first bytes of its file.

/// Rust's name and the usual one, then the machine's number in ELF, PE and Mach-O.
const MACHINES: &[(&str, &str, [u32; 3])] = &[
    ("x86", "32-bit x86", [3, 0x14c, 7]),
    ("x86_64", "x86-64", [62, 0x8664, 0x100_0007]),
    ("arm", "32-bit ARM", [40, 0x1c4, 12]),
    ("aarch64", "aarch64 (ARM64)", [183, 0xaa64, 0x100_000c]),
    ("mips64", "MIPS", [8, NONE, NONE]),
    ("powerpc64", "ppc64", [21, NONE, NONE]),
    ("s390x", "s390x", [22, NONE, NONE]),
    ("riscv64", "RISC-V", [243, NONE, NONE]),
    ("loongarch64", "LoongArch", [258, NONE, NONE]),
];
const NONE: u32 = u32::MAX;

/// In the order of the numbers above.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    Linux,
    Windows,
    MacOs,
}

impl System {
    /// A JVM reaches only a daemon of its own machine.
    pub const OURS: System = match () {
        () if cfg!(windows) => System::Windows,
        () if cfg!(target_os = "macos") => System::MacOs,
        () => System::Linux,
    };

    fn name(self) -> &'static str {
        ["Linux", "Windows", "macOS"][self as usize]
    }
}

/// What a file was built for, beside what it would have to be.
#[derive(Debug, PartialEq)]
pub enum Fit {
    Fits,
    NoLibrary,
    Misfit { built_for: String, jvm_is: String },
}

/// `machine` is the JVM's, as Rust names it.
pub fn fit(header: &[u8], system: System, machine: &str) -> Fit {
    let Some((its_system, number)) = identify(header) else { return Fit::NoLibrary };
    if its_system != system {
        return Fit::Misfit { built_for: its_system.name().into(), jvm_is: format!("for {}", system.name()) };
    }
    let Some(number) = number else { return Fit::Fits };
    let jvm_is = MACHINES.iter().find(|(rust, ..)| *rust == machine).map_or(machine, |(_, name, _)| name).into();
    let known = MACHINES.iter().find(|(.., numbers)| numbers[system as usize] == number);
    let built_for = known.map_or_else(|| format!("machine {number}"), |(_, name, _)| name.to_string());
    if built_for == jvm_is { Fit::Fits } else { Fit::Misfit { built_for, jvm_is } }
}

/// Without a machine if the bytes do not tell, as for a Mach-O file that has several.
fn identify(header: &[u8]) -> Option<(System, Option<u32>)> {
    let short = |at: usize| header.get(at..)?.first_chunk().copied();
    let int = |at: usize| header.get(at..)?.first_chunk().copied().map(u32::from_le_bytes);
    match header {
        [0x7f, b'E', b'L', b'F', _, order, ..] => {
            let number = if *order == 2 { u16::from_be_bytes(short(18)?) } else { u16::from_le_bytes(short(18)?) };
            Some((System::Linux, Some(number.into())))
        }
        [b'M', b'Z', ..] => {
            let start = int(0x3c).map(|at| at as usize).filter(|at| int(*at) == Some(u32::from_le_bytes(*b"PE\0\0")));
            Some((System::Windows, start.and_then(|at| short(at + 4)).map(|bytes| u16::from_le_bytes(bytes).into())))
        }
        [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] => Some((System::MacOs, int(4))),
        [0xca, 0xfe, 0xba, 0xbe, ..] => Some((System::MacOs, None)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_tells_its_own_machines_and_the_other_systems() {
        let misfit = |built_for: &str, jvm_is: &str| Fit::Misfit { built_for: built_for.into(), jvm_is: jvm_is.into() };
        let dll = [&b"MZ"[..], &[0; 58], &[64, 0, 0, 0], b"PE\0\0", &[0x4c, 1]].concat();
        assert_eq!(fit(&dll, System::Windows, "x86_64"), misfit("32-bit x86", "x86-64"));
        assert_eq!(fit(&dll, System::Windows, "x86"), Fit::Fits);
        assert_eq!(fit(&dll, System::Linux, "x86"), misfit("Windows", "for Linux"));
        let dylib = [0xcf, 0xfa, 0xed, 0xfe, 7, 0, 0, 1];
        assert_eq!(fit(&dylib, System::MacOs, "aarch64"), misfit("x86-64", "aarch64 (ARM64)"));
        assert_eq!(fit(b"version 1", System::Windows, "x86"), Fit::NoLibrary);
    }
}
