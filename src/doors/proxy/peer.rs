//! Who is at the other end of a connection. Anyone can make up a history, or ask the model for any call, so only the
//! system can say whether the files that we can read are the client's to see.

use std::net::SocketAddr;
use std::sync::OnceLock;

use super::{Proxy, aside};
use crate::store::fingerprint;

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    /// A process of our own user, or anyone where no file is read.
    Trusted,
    Stranger,
}

impl Client {
    /// What an id of the client's is remembered under. A stranger's never leads to notes that quote a file.
    pub fn key(self, id: &str) -> String {
        match self {
            Self::Trusted => id.to_owned(),
            Self::Stranger => fingerprint(&["stranger", id]),
        }
    }
}

pub struct Peer {
    theirs: SocketAddr,
    ours: SocketAddr,
    client: OnceLock<Client>,
}

impl Peer {
    pub fn new(theirs: SocketAddr, ours: SocketAddr) -> Self {
        let plain = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
        Self { theirs: plain(theirs), ours: plain(ours), client: OnceLock::new() }
    }

    pub fn client(&self, proxy: &Proxy) -> Client {
        *self.client.get_or_init(|| {
            if proxy.setup.workspace.is_none() || aside(|| is_own(self.theirs, self.ours)) {
                return Client::Trusted;
            }
            proxy.warn("a client is not known to be a process of your user, so no file is read for its edits");
            Client::Stranger
        })
    }
}

#[cfg(target_os = "linux")]
fn is_own(theirs: SocketAddr, ours: SocketAddr) -> bool {
    // A row can be skipped when other sockets close during the reading.
    let mut tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().cycle().take(6);
    let user = tables.find_map(|table| owner(&std::fs::read_to_string(table).ok()?, theirs, ours));
    user == Some(rustix::process::geteuid().as_raw())
}

/// The user of an established socket. One that has been closed is listed as root's.
#[cfg(target_os = "linux")]
fn owner(table: &str, from: SocketAddr, to: SocketAddr) -> Option<u32> {
    table.lines().find_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, remote, "01", _, _, _, user, ..] if address(local)? == from && address(remote)? == to => {
            user.parse().ok()
        }
        _ => None,
    })
}

/// `0100007F:1D09` is 127.0.0.1:7433: each word of the address is in the machine's byte order.
#[cfg(target_os = "linux")]
fn address(text: &str) -> Option<SocketAddr> {
    use std::net::IpAddr;

    let (words, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..words.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(words.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let ip = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(four) => IpAddr::from(four),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some(SocketAddr::new(ip.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

#[cfg(all(unix, not(target_os = "linux")))]
fn is_own(theirs: SocketAddr, ours: SocketAddr) -> bool {
    let program = if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" };
    let (user, port) = (rustix::process::geteuid().as_raw().to_string(), format!("-iTCP:{}", theirs.port()));
    let wanted = format!("n{theirs}->{ours}");
    output(program, &["-nPw", "-Fn", "-a", "-u", &user, &port]).lines().any(|line| line == wanted)
}

#[cfg(windows)]
fn is_own(theirs: SocketAddr, ours: SocketAddr) -> bool {
    let (sockets, theirs, ours) = (output("netstat", &["-no"]), theirs.to_string(), ours.to_string());
    let process = sockets.lines().find_map(|row| match row.split_whitespace().collect::<Vec<_>>()[..] {
        ["TCP", local, remote, .., process] if local == theirs && remote == ours => Some(process),
        _ => None,
    });
    let (Some(process), Ok(domain), Ok(user)) = (process, std::env::var("USERDOMAIN"), std::env::var("USERNAME"))
    else {
        return false;
    };
    let (by_id, by_user) = (format!("PID eq {process}"), format!("USERNAME eq {domain}\\{user}"));
    output("tasklist", &["/NH", "/FO", "CSV", "/FI", &by_id, "/FI", &by_user]).contains(&format!(",\"{process}\","))
}

/// What a program prints, or nothing if it cannot be run.
#[cfg(not(target_os = "linux"))]
fn output(program: &str, arguments: &[&str]) -> String {
    let output = std::process::Command::new(program).args(arguments).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

#[cfg(all(test, target_os = "linux", target_endian = "little"))]
mod tests {
    use super::owner;

    #[test]
    fn the_owner_is_that_of_the_clients_end_while_it_is_open() {
        let table = "0: 0100007F:1D09 0100007F:0050 01 0:0 0:0 0 1000 0 1\n\
                     1: 0100007F:0050 0100007F:1D09 01 0:0 0:0 0 65534 0 2\n\
                     2: 0100007F:0051 0100007F:1D09 05 0:0 0:0 0 0 0 0\n\
                     3: 0000000000000000FFFF00000100007F:0052 0000000000000000FFFF00000100007F:1D09 01 0:0 0:0 0 7 0 3";
        let of = |port| owner(table, ([127, 0, 0, 1], port).into(), ([127, 0, 0, 1], 7433).into());
        assert_eq!([80, 81, 82, 83].map(of), [Some(65534), None, Some(7), None]);
    }
}
