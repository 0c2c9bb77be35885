//! What a library was built for, from the first bytes of its file.

/// ELF's numbers for machines, with Rust's names and the usual ones.
const MACHINES: &[(u16, &str, &str)] = &[
    (3, "x86", "32-bit x86"),
    (8, "mips64", "MIPS"),
    (21, "powerpc64", "ppc64"),
    (22, "s390x", "s390x"),
    (40, "arm", "32-bit ARM"),
    (62, "x86_64", "x86-64"),
    (183, "aarch64", "aarch64 (ARM64)"),
    (243, "riscv64", "RISC-V"),
    (258, "loongarch64", "LoongArch"),
];

pub fn machine_name(rust_name: &str) -> String {
    MACHINES.iter().find(|(_, rust, _)| *rust == rust_name).map_or(rust_name, |(.., name)| name).into()
}

/// `None` for a file that is no library on any system.
pub fn built_for(header: &[u8]) -> Option<String> {
    match header {
        [0x7f, b'E', b'L', b'F', _, order, ..] => {
            let bytes = header.get(18..20)?.try_into().ok()?;
            let number = if *order == 2 { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) };
            let known = MACHINES.iter().find(|(own, ..)| *own == number);
            Some(known.map_or_else(|| format!("ELF machine {number}"), |(.., name)| name.to_string()))
        }
        [b'M', b'Z', ..] => Some("Windows".into()),
        [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => Some("macOS".into()),
        _ => None,
    }
}
