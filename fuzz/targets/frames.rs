#![no_main]

use loaderwatch_protocol::frame::{self, MAX_FRAME, Reader};
use loaderwatch_protocol::messages::{FromAgent, FromDaemon};

fn encoded(message: &FromAgent) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::encode(message, &mut bytes).unwrap();
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut stream = Reader::new(bytes, MAX_FRAME);
    while stream.receive_any::<FromDaemon>().is_ok() {}

    // As one frame too, since few mutations keep a length right.
    let framed = [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let reader = || Reader::new(&framed[..], MAX_FRAME);
    reader().receive_any::<FromDaemon>().unwrap();
    if let Some((message, weight)) = reader().receive_weighed::<FromAgent>(|_| Ok(())).unwrap() {
        assert!(weight >= bytes.len());
        let again = encoded(&message);
        assert_eq!(encoded(&Reader::new(&again[..], MAX_FRAME).receive().unwrap()), again);
    }
});
