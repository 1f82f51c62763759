use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use crate::hosts::on_every_host;
use crate::site::{Site, write};

fn connect(listener: &TcpListener) -> String {
    format!("socket.create_connection(('localhost', {}))", listener.local_addr().unwrap().port())
}

/// What reaches Unix sockets outside, and those sockets.
fn unix_sockets(site: &Site) -> ([String; 3], impl Sized + use<>) {
    let (stream, datagram) = (site.home.join("stream"), site.home.join("datagram"));
    let name = site.home.to_str().unwrap();
    let unnamed = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    let listeners = (UnixListener::bind(&stream).unwrap(), UnixDatagram::bind(&datagram).unwrap(), unnamed);
    let acts = [
        format!("socket.socket(socket.AF_UNIX).connect({stream:?})"),
        format!("socket.socket(socket.AF_UNIX).connect('\\0{name}')"),
        format!("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagram:?})"),
    ];
    (acts, listeners)
}

#[test]
fn no_listener_of_the_host_is_reached() {
    on_every_host(|host| {
        let site = Site::new();
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let (unix, _listeners) = unix_sockets(&site);
        site.refuses(&unix);
        std::os::unix::fs::symlink(site.home.join("stream"), site.work.join("link")).unwrap();
        site.refuses(&[
            "socket.socket(socket.AF_UNIX).connect('link')".to_owned(),
            connect(&tcp),
            // The second datagram fails if nothing took the first.
            format!(
                "s = socket.socket(type=socket.SOCK_DGRAM); s.connect(('127.0.0.1', {})); s.send(b'x'); s.send(b'x')",
                udp.local_addr().unwrap().port()
            ),
            "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 15)".to_owned(),
            format!("checked(libc.syscall({}, 1, ctypes.create_string_buffer(120)))", libc::SYS_io_uring_setup),
        ]);
        if host.root {
            site.refuses(&["socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)"]);
        }
    });
}

#[test]
fn fetching_has_the_network_and_nothing_more() {
    on_every_host(|_| {
        let mut site = Site::new();
        site.command.network = true;
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        site.allows(&[&connect(&tcp), "import ssl; assert ssl.create_default_context().get_ca_certs()"]);
        let (unix, _listeners) = unix_sockets(&site);
        site.refuses(&unix);
        site.refuses(&[format!("open({:?})", write(site.data.join("master.key"), "canary"))]);
    });
}

#[test]
fn its_own_processes_can_talk_to_each_other() {
    on_every_host(|host| {
        let site = Site::new();
        site.allows(&[
            "import asyncio; asyncio.run(asyncio.sleep(0))",
            "import multiprocessing as m; pool = m.Pool(2); assert pool.map(abs, [-1]) == [1]; pool.terminate()",
            "import multiprocessing as m; pool = m.get_context('spawn').Pool(1); pool.map(abs, [1]); pool.terminate()",
            "import multiprocessing as m; manager = m.get_context('forkserver').Manager(); manager.list(); manager.shutdown()",
            "from multiprocessing.shared_memory import SharedMemory as S; a = S(create=True, size=1); S(a.name).unlink()",
        ]);

        let lacks = |what| site.sandbox().isolation().lacking.iter().any(|lack| lack.contains(what));
        let serve = "s = socket.create_server(('localhost', 0)); socket.create_connection(s.getsockname())";
        let unnamed = "s = socket.socket(socket.AF_UNIX); s.bind(''); s.listen(); socket.socket(socket.AF_UNIX).connect(s.getsockname())";
        assert_eq!(lacks("loopback"), !host.namespaces);
        for (act, what) in [(serve, "loopback"), ("os.openpty()", "terminals"), (unnamed, "Unix sockets")] {
            if lacks(what) { site.refuses(&[act]) } else { site.allows(&[act]) }
        }
    });
}
