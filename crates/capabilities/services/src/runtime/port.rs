//! Choosing a port for a process, and making sure that it was the one to take it.

use std::collections::{HashMap, HashSet};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::{fs, io};

use crate::client::Address;
use crate::result::CallError;

/// The state of a listening socket in `/proc/net/tcp`.
const LISTEN: &str = "0A";

/// Whether a service accepts connections.
pub(crate) enum Listening {
    NotYet,
    At(Address),
    /// Another program has taken the port that was chosen for the service.
    PortInUse,
}

/// A port that is free now. Anybody may take it before the service does.
pub(super) fn free() -> Result<u16, CallError> {
    let address =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
    address
        .map(|address| address.port())
        .map_err(|error| CallError::unavailable(format!("no loopback port is free: {error}")))
}

/// Who listens on the port. Only Linux tells; elsewhere a listener is taken to be the service.
pub(super) fn listening(port: u16, leader: Option<u32>) -> Listening {
    let Some(mut sockets) = listeners(port) else {
        return TcpStream::connect((Ipv4Addr::LOCALHOST, port))
            .map_or(Listening::NotYet, |_| Listening::At(Address::Port(port)));
    };
    let Some(leader) = leader else { return Listening::NotYet };
    if sockets.is_empty() {
        return Listening::NotYet;
    }
    for process in process_tree(leader) {
        let files = match fs::read_dir(format!("/proc/{process}/fd")) {
            Ok(files) => files,
            // A process that forbids tracing hides its files, so it may be the listener.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Listening::At(Address::Port(port));
            }
            Err(_) => continue,
        };
        for target in files.flatten().filter_map(|file| fs::read_link(file.path()).ok()) {
            sockets.remove(&*target.to_string_lossy());
        }
    }
    if sockets.is_empty() {
        Listening::At(Address::Port(port))
    } else if listeners(port).is_some_and(|now| now.is_disjoint(&sockets)) {
        // The service closed its socket while its files were being read.
        Listening::NotYet
    } else {
        Listening::PortInUse
    }
}

/// The sockets that could take a connection to the port on 127.0.0.1, as `/proc` names open files.
fn listeners(port: u16) -> Option<HashSet<String>> {
    let tables = fs::read_to_string("/proc/net/tcp").ok()?
        + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let loopback = format!("{:08X}", u32::from_ne_bytes(Ipv4Addr::LOCALHOST.octets()));
    let socket = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let (address, its_port) = fields.get(1)?.split_once(':')?;
        let is_reached = address.ends_with(&loopback) || address.bytes().all(|digit| digit == b'0');
        let inode = fields.get(9)?;
        if !is_reached || fields[3] != LISTEN || u16::from_str_radix(its_port, 16) != Ok(port) {
            return None;
        }
        Some(format!("socket:[{inode}]"))
    };
    Some(tables.lines().filter_map(socket).collect())
}

/// A process, its descendants and the rest of the process group that it leads.
pub(super) fn process_tree(leader: u32) -> Vec<u32> {
    let mut children = HashMap::<u32, Vec<u32>>::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(process) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
            continue;
        };
        let status = fs::read(entry.path().join("stat")).unwrap_or_default();
        // The name may hold anything, and ends at the last bracket. The state, parent and group follow.
        let status =
            String::from_utf8_lossy(status.rsplit(|byte| *byte == b')').next().unwrap_or_default());
        let mut numbers =
            status.split_whitespace().skip(1).map(|number| number.parse::<u32>().ok());
        if let (Some(Some(parent)), Some(Some(group))) = (numbers.next(), numbers.next())
            && process != leader
        {
            children
                .entry(if group == leader { leader } else { parent })
                .or_default()
                .push(process);
        }
    }
    let mut process_tree = vec![leader];
    let mut visited = 0;
    while let Some(process) = process_tree.get(visited) {
        process_tree.extend(children.remove(process).unwrap_or_default());
        visited += 1;
    }
    process_tree
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_another_program_took_is_not_the_services() {
        let mut service = std::process::Command::new("sleep").arg("30").spawn().unwrap();
        let stranger = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = stranger.local_addr().unwrap().port();
        let as_service = listening(port, Some(service.id()));
        let as_self = listening(port, Some(std::process::id()));
        service.kill().unwrap();
        service.wait().unwrap();
        assert!(matches!(as_service, Listening::PortInUse));
        assert!(matches!(as_self, Listening::At(_)));
    }
}
