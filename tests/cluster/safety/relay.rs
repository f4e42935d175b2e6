//! A stand-in for the network between the driver and the real API server, which can be cut and can lie.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::support::write;

#[derive(Default)]
struct State {
    is_cut: AtomicBool,
    hides_kind: AtomicBool,
    clients: Mutex<Vec<TcpStream>>,
    muted: Mutex<Vec<SocketAddr>>,
    /// Each with its request line, its client and its server.
    watches: Mutex<Vec<(String, TcpStream, TcpStream)>>,
}

pub struct Relay {
    /// It holds the credentials, so that what passes the relay is plain HTTP.
    proxy: Child,
    state: Arc<State>,
    /// Its one context is `relayed`.
    pub kubeconfig: String,
}

impl Relay {
    pub fn start() -> Self {
        let arguments = ["proxy", "--port=0", "--reject-paths=^$"];
        let mut proxy =
            Command::new("kubectl").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut greeting = String::new();
        BufReader::new(proxy.stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        let upstream = greeting.split_whitespace().last().unwrap().to_owned();

        let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<State>::default());
        let kubeconfig = format!(
            "current-context: relayed
contexts: [{{name: relayed, context: {{cluster: relayed, user: anyone}}}}]
clusters: [{{name: relayed, cluster: {{server: 'http://{}'}}}}]
users: [{{name: anyone, user: {{}}}}]
",
            listener.local_addr().unwrap()
        );
        let shared = state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !shared.is_cut.load(Ordering::SeqCst)) {
                let Ok(server) = TcpStream::connect(&upstream) else { continue };
                shared.clients.lock().unwrap().push(client.try_clone().unwrap());
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (from, to, state) = (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
                    std::thread::spawn(move || state.pass(from, to));
                }
            }
        });
        Self { proxy, state, kubeconfig: write("kubeconfig", &kubeconfig).to_str().unwrap().into() }
    }

    pub fn set_cut(&self, is_cut: bool) {
        self.state.is_cut.store(is_cut, Ordering::SeqCst);
        if is_cut {
            self.state.clients.lock().unwrap().drain(..).for_each(|client| drop(client.shutdown(Shutdown::Both)));
        }
    }

    pub fn hide_kind(&self) {
        self.state.hides_kind.store(true, Ordering::SeqCst);
    }

    /// Cuts the latest watch on `resource` off from the API server, runs `meanwhile`, and then ends the watch as an API
    /// server does when its history has been compacted.
    pub fn expire_watch(&self, resource: &str, meanwhile: impl FnOnce()) {
        let status = r#"{"kind":"Status","apiVersion":"v1","status":"Failure","message":"too old resource version","reason":"Expired","code":410}"#;
        let event = format!("{{\"type\":\"ERROR\",\"object\":{status}}}\n");
        let mut watches = self.state.watches.lock().unwrap();
        let latest = watches.iter().rposition(|(line, ..)| line.contains(&format!("/{resource}?"))).unwrap();
        let (_, mut client, server) = watches.remove(latest);
        drop(watches);
        self.state.muted.lock().unwrap().push(client.peer_addr().unwrap());
        meanwhile();
        write!(client, "{:x}\r\n{event}\r\n0\r\n\r\n", event.len()).unwrap();
        server.shutdown(Shutdown::Both).unwrap();
    }
}

impl State {
    fn pass(&self, mut from: TcpStream, mut to: TcpStream) {
        to.set_nodelay(true).unwrap();
        let mut buffer = vec![0; 1 << 20];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let bytes = &mut buffer[..length];
            let line = String::from_utf8_lossy(bytes).lines().next().unwrap_or_default().to_owned();
            if line.starts_with("GET ") && line.contains("watch=true") {
                self.watches.lock().unwrap().push((line, from.try_clone().unwrap(), to.try_clone().unwrap()));
            }
            while self.hides_kind.load(Ordering::SeqCst)
                && let Some(at) = bytes.windows(7).position(|window| window == b"kind://")
            {
                bytes[at..at + 4].copy_from_slice(b"acme");
            }
            let is_muted = to.peer_addr().is_ok_and(|client| self.muted.lock().unwrap().contains(&client));
            if !is_muted && to.write_all(bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.proxy.kill().unwrap();
        self.proxy.wait().unwrap();
    }
}
