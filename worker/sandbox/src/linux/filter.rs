//! The seccomp filter: what Landlock and namespaces leave open is refused here, or sent to the broker.

use std::collections::BTreeMap;
use std::io;

use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::broker;
use super::host::Host;

/// `mseal`. Later calls are unknown to these rules, so they do not exist; nor do x32's, which are numbered above.
const LAST_KNOWN_CALL: u32 = 462;
const FCHMODAT2: c_long = 452;
const SOCKET_TYPE: u64 = 0xf;
const F_SETOWN_EX: c_int = 15;
/// FIOSETOWN and SIOCSPGRP.
const SET_OWNER: [u64; 2] = [0x8901, 0x8902];
/// FS_IOC_SETFLAGS, _SETVERSION, _FSSETXATTR, _ENABLE_VERITY, _SET_ENCRYPTION_POLICY and EXT4_IOC_SETVERSION.
/// They change a file through a descriptor that is open only for reading.
const SET_ATTRIBUTES: [u64; 6] =
    [0x4008_6602, 0x4008_7602, 0x401c_5820, 0x4080_6685, 0x800c_6613, 0x4008_6604];

/// Each with the argument that holds its flags.
const OPENS: &[(c_long, u8)] = &[
    (SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, 1),
];

/// An argument, how it is compared, and with what.
type Test = (u8, SeccompCmpOp, u64);

/// Calls by what is answered. A call is matched if all tests of one of its lists hold.
#[derive(Default)]
struct Policy(BTreeMap<Answer, BTreeMap<c_long, Vec<Vec<Test>>>>);

/// Where two match, the first counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    Fail(c_int),
    Broker,
}

const REFUSED: Answer = Answer::Fail(EPERM);
/// Libraries take this as the sign to use an older call.
const ABSENT: Answer = Answer::Fail(ENOSYS);

fn has(argument: u8, bits: impl Into<i64>) -> Test {
    let bits = bits.into() as u64;
    (argument, MaskedEq(bits), bits)
}

impl Policy {
    fn always(&mut self, answer: Answer, calls: &[c_long]) {
        self.0.entry(answer).or_default().extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    fn when(&mut self, answer: Answer, call: c_long, tests: impl IntoIterator<Item = Test>) {
        self.0.entry(answer).or_default().entry(call).or_default().push(tests.into_iter().collect());
    }

    fn close_the_kernel(&mut self) {
        // io_uring acts without system calls, and the flags of clone3 lie where a filter cannot read them.
        self.always(ABSENT, &[SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_clone3]);
        self.always(REFUSED, &[SYS_keyctl, SYS_add_key, SYS_request_key, SYS_bpf, SYS_perf_event_open]);
        self.always(
            REFUSED,
            &[SYS_userfaultfd, SYS_syslog, SYS_setns, SYS_open_by_handle_at, SYS_fanotify_init],
        );
        // Every other namespace, and mounting, need the capabilities that this one would give.
        self.when(REFUSED, SYS_clone, [has(0, CLONE_NEWUSER)]);
        self.when(REFUSED, SYS_unshare, [has(0, CLONE_NEWUSER)]);
        #[allow(clippy::unnecessary_cast, reason = "their type depends on the C library")]
        for request in [TIOCSTI as u64, TIOCLINUX as u64, TIOCSETD as u64] {
            self.when(REFUSED, SYS_ioctl, [(1, Eq, request)]);
        }
    }

    fn confine_sockets(&mut self, host: Host, network: bool) {
        let mut families = Vec::new();
        if host.namespaces || network {
            families.extend([AF_INET, AF_INET6, AF_NETLINK]);
            self.when(REFUSED, SYS_socket, [(0, Eq, AF_NETLINK as u64), (2, Ne, NETLINK_ROUTE as u64)]);
        }
        if host.contains_unix_sockets(network) {
            families.push(AF_UNIX);
        } else {
            // A datagram socket, even one end of a pair, can send to any address without connecting.
            let is = |kind| (1, MaskedEq(SOCKET_TYPE), kind as u64);
            [SOCK_DGRAM, SOCK_RAW]
                .into_iter()
                .for_each(|kind| self.when(REFUSED, SYS_socketpair, [is(kind)]));
            // With a network, the broker would have to let calls go on that it cannot judge.
            if !network {
                families.push(AF_UNIX);
                [SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET]
                    .into_iter()
                    .for_each(|kind| self.when(REFUSED, SYS_socket, [is(kind)]));
                self.always(Answer::Broker, &[SYS_connect]);
            }
        }
        self.when(REFUSED, SYS_socketpair, [(0, Ne, AF_UNIX as u64)]);
        self.when(REFUSED, SYS_socket, families.into_iter().map(|family| (0, Ne, family as u64)));
    }

    /// In place of a process and an IPC namespace.
    fn confine_processes(&mut self, host: Host) {
        self.always(
            REFUSED,
            &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl],
        );
        self.always(REFUSED, &[SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink]);
        // A listener of the command's own could answer in the broker's place, once that has gone.
        self.when(REFUSED, SYS_seccomp, [has(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as i64)]);
        self.always(Answer::Broker, broker::GROUPING);
        broker::TUNING.iter().for_each(|call| self.when(Answer::Broker, *call, [(0, Ne, 0)]));
        for (call, one_process) in broker::PRIORITIES {
            self.when(REFUSED, call, [(0, Ne, one_process)]);
            self.when(Answer::Broker, call, [(1, Ne, 0)]);
        }
        if !host.has_scopes() {
            self.always(Answer::Broker, broker::SIGNALLING);
            self.always(ABSENT, &[SYS_pidfd_send_signal]);
            // The owner of a descriptor is sent signals.
            [F_SETOWN, F_SETOWN_EX]
                .into_iter()
                .for_each(|order| self.when(REFUSED, SYS_fcntl, [(1, Eq, order as u64)]));
            SET_OWNER.into_iter().for_each(|request| self.when(REFUSED, SYS_ioctl, [(1, Eq, request)]));
        }
    }

    /// In place of read-only mounts and a private /dev/shm.
    fn confine_files(&mut self, host: Host) {
        self.always(Answer::Broker, broker::ATTRIBUTES);
        self.always(ABSENT, &[FCHMODAT2]);
        #[cfg(target_arch = "x86_64")]
        self.always(ABSENT, &[SYS_utime, SYS_utimes, SYS_futimesat]);
        let unsupported = Answer::Fail(EOPNOTSUPP);
        self.always(unsupported, &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr]);
        self.always(unsupported, &[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr]);
        SET_ATTRIBUTES.into_iter().for_each(|request| self.when(unsupported, SYS_ioctl, [(1, Eq, request)]));

        self.always(Answer::Broker, &broker::NAMING);
        for &(call, flags) in OPENS {
            // As `sem_open` and `shm_open` do.
            self.when(Answer::Broker, call, [has(flags, O_RDWR | O_EXCL)]);
            self.when(Answer::Broker, call, [has(flags, O_RDWR | O_NOFOLLOW)]);
            // Opening for neither reading nor writing needs no right of Landlock's, and allows `ioctl`.
            self.when(REFUSED, call, [has(flags, O_RDWR | O_WRONLY)]);
            if !host.governs_truncation() {
                self.when(
                    REFUSED,
                    call,
                    [(flags, MaskedEq((O_RDWR | O_WRONLY | O_TRUNC) as u64), O_TRUNC as u64)],
                );
            }
        }
        if !host.governs_truncation() {
            self.always(Answer::Broker, &[SYS_truncate]);
        }
        if !host.governs_devices() {
            self.always(ABSENT, &[SYS_openat2]);
        }
    }
}

pub fn compile(host: Host, network: bool) -> io::Result<BpfProgram> {
    let mut policy = Policy::default();
    policy.close_the_kernel();
    policy.confine_sockets(host, network);
    if !host.namespaces {
        policy.confine_processes(host);
        policy.confine_files(host);
    }

    let instruction = |code: u32, k| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let answer = |value| instruction(BPF_RET | BPF_K, value);
    let mut program = vec![
        instruction(BPF_LD | BPF_W | BPF_ABS, 0),
        sock_filter { jf: 1, ..instruction(BPF_JMP | BPF_JGT | BPF_K, LAST_KNOWN_CALL) },
        answer(SECCOMP_RET_ERRNO | ENOSYS as u32),
    ];
    // seccompiler gives a filter one answer, and has none for the broker. So its filters are joined: each leads into
    // the next where it would allow.
    for (given, calls) in policy.0 {
        let part = matching(calls).map_err(io::Error::other)?;
        let length = part.len();
        program.extend(part.into_iter().enumerate().map(|(at, step)| match given {
            _ if step == answer(SECCOMP_RET_ALLOW) => instruction(BPF_JMP | BPF_JA, (length - at - 1) as u32),
            _ if step != answer(SECCOMP_RET_TRAP) => step,
            Answer::Fail(error) => answer(SECCOMP_RET_ERRNO | error as u32),
            Answer::Broker => answer(SECCOMP_RET_USER_NOTIF),
        }));
    }
    program.push(answer(SECCOMP_RET_ALLOW));
    Ok(program)
}

/// A filter that traps these calls. It kills a process that calls as another architecture.
fn matching(calls: BTreeMap<c_long, Vec<Vec<Test>>>) -> Result<BpfProgram, BackendError> {
    // The kernel reads only the lower half of each of these arguments.
    let condition =
        |(argument, op, value)| SeccompCondition::new(argument, SeccompCmpArgLen::Dword, op, value);
    let rule =
        |tests: Vec<Test>| SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?);
    let rules = calls
        .into_iter()
        .map(|(call, lists)| Ok((call, lists.into_iter().map(rule).collect::<Result<_, _>>()?)));
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(
        rules.collect::<Result<_, _>>()?,
        SeccompAction::Allow,
        SeccompAction::Trap,
        architecture,
    )?
    .try_into()
}
