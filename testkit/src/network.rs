//! Leaves the calling thread, and all that it starts, with loopback as its only network.

use std::cell::Cell;
use std::os::fd::AsRawFd;

use nix::sched::{CloneFlags, unshare};
use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, send, socket};

thread_local! {
    static SEALED: Cell<bool> = const { Cell::new(false) };
}

/// Gives this thread a network of its own where it may, and fails unless loopback is all that it then has.
pub(crate) fn seal() {
    if SEALED.get() {
        return;
    }
    if unshare(CloneFlags::CLONE_NEWNET).is_ok() {
        raise_loopback().expect("bring up the loopback interface");
    } else {
        let others: Vec<_> = interfaces().into_iter().filter(|name| name != "lo").collect();
        assert!(
            others.is_empty(),
            "real agents are tested with loopback as their only network, but this process has {others:?} and may not \
             leave them. Run scripts/test, or: unshare --user --map-root-user --net cargo test"
        );
    }
    SEALED.set(true);
}

fn interfaces() -> Vec<String> {
    let table = std::fs::read_to_string("/proc/thread-self/net/dev").expect("list the network interfaces");
    table.lines().filter_map(|line| Some(line.split_once(':')?.0.trim().to_owned())).collect()
}

/// `ip link set lo up` as one rtnetlink(7) message, since a fresh machine may lack `ip`.
fn raise_loopback() -> nix::Result<()> {
    use nix::libc::{IFF_UP, NLM_F_REQUEST, RTM_NEWLINK};
    const LENGTH: u32 = 32;
    const LOOPBACK_INDEX: i32 = 1;
    let message = [
        &LENGTH.to_ne_bytes()[..],
        &RTM_NEWLINK.to_ne_bytes(),
        &(NLM_F_REQUEST as u16).to_ne_bytes(),
        &[0; 12], // sequence, port, address family and device type
        &LOOPBACK_INDEX.to_ne_bytes(),
        &IFF_UP.to_ne_bytes(), // the flags
        &IFF_UP.to_ne_bytes(), // which of them to change
    ]
    .concat();
    let route = socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkRoute)?;
    send(route.as_raw_fd(), &message, MsgFlags::empty()).map(drop)
}
