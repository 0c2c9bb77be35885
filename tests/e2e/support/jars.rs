use std::io::Write;
use std::path::Path;

/// An empty class. Its `mark` is a constant that makes it differ from other copies.
pub fn class_file(name: &str, mark: &str) -> Vec<u8> {
    let text = |text: &str| [&[1], &(text.len() as u16).to_be_bytes()[..], text.as_bytes()].concat();
    let constants = [vec![7, 0, 2], text(name), vec![7, 0, 4], text("java/lang/Object"), text(mark)].concat();
    [b"\xCA\xFE\xBA\xBE\0\0\0\x34\0\x06", &constants[..], b"\0\x21\0\x01\0\x03\0\0\0\0\0\0\0\0"].concat()
}

pub fn write_jar(path: &Path, prefix: &[u8], files: &[(String, Vec<u8>)]) {
    let mut bytes = Vec::new();
    let mut jar = zip::ZipWriter::new(std::io::Cursor::new(&mut bytes));
    for (name, content) in files {
        jar.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        jar.write_all(content).unwrap();
    }
    jar.finish().unwrap();
    std::fs::write(path, [prefix, &bytes].concat()).unwrap();
}
