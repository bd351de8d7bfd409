//! Stands between two of the tests' programs on loopback, as a tunnel does.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// To the server.
    Forth,
    Back,
}

#[derive(Default)]
struct Shared {
    action: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    /// By connection, in the order in which they were made: what has gone the watched way.
    seen: Mutex<Vec<Vec<u8>>>,
}

pub struct Relay {
    pub address: String,
    shared: Arc<Shared>,
}

impl Relay {
    /// A connection is cut when more than `limit` bytes have gone the `watched` way.
    pub fn to(server: &str, watched: Way, limit: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (server, shared) = (server.to_owned(), Arc::<Shared>::default());
        let relay = Self { address, shared: Arc::clone(&shared) };
        spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&server) else { continue };
                let mut seen = shared.seen.lock().unwrap();
                for (way, from, to) in
                    [(Way::Forth, &client, &server), (Way::Back, &server, &client)]
                {
                    to.set_nodelay(true).unwrap();
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let watch = (way == watched).then(|| (Arc::clone(&shared), seen.len()));
                    spawn(move || pass(from, to, watch, limit));
                }
                seen.push(Vec::new());
            }
        });
        relay
    }

    /// It runs once, before the first connection is cut, or is dropped with the relay.
    pub fn at_limit(&self, action: impl FnOnce() + Send + 'static) {
        *self.shared.action.lock().unwrap() = Some(Box::new(action));
    }

    pub fn seen(&self) -> Vec<Vec<u8>> {
        self.shared.seen.lock().unwrap().clone()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.action.lock().unwrap().take();
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream, watch: Option<(Arc<Shared>, usize)>, limit: usize) {
    let (mut buffer, mut passed) = ([0; 16 << 10], 0);
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        passed += count;
        if let Some((shared, connection)) = &watch {
            shared.seen.lock().unwrap()[*connection].extend(&buffer[..count]);
            if passed > limit {
                shared.action.lock().unwrap().take().into_iter().for_each(|action| action());
                break;
            }
        }
        if to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
